-- How far a read fell short of its link, rounded down to a power of two.
create or replace macro shortfall_band(tokens) as
if(tokens < rounding_tokens(), 0, 1 << floor(log2(least(tokens, max_step_tokens())))::integer);
