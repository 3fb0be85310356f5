-- How far a read fell short of its link, rounded down to a power of two. Only a cache that fills
-- itself reads in steps, so for the others it is enough to know whether the read fell short.
create or replace macro shortfall_band(tokens, caching) as
case
    when tokens < rounding_tokens() then 0
    when caching != 'automatic' or tokens >= max_step_tokens() then max_step_tokens()
    else 1 << floor(log2(tokens))::integer
end;
