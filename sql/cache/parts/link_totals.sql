-- The parts of the window's prompts, summed by day and by all that decides what they cost under any
-- policy. Every token is in one part: head, prefix or conversation if it was sent before, else new
-- up to where the last marker belongs, and tail after that. Each request has one new row.
create or replace view link_totals as
with sums as (
    select
        * exclude (
            token_seconds, token_pings, price_band, end_band, link_band, is_sent, is_last_sent,
            is_priced
        )
        replace (link_tokens / requests as link_tokens, end_tokens / requests as end_tokens),
        if(to_seconds is null, null, least(token_seconds / tokens, to_seconds)) as gap_seconds,
        if(is_link, token_pings / link_tokens, null) as gap_pings,
        (tokens - read_tokens - long_write_tokens - short_write_tokens) * input_rate
        + read_tokens * coalesce(read_rate, input_rate)
        + long_write_tokens * long_write_rate
        + short_write_tokens * short_write_rate as input_usd,
        caching != 'unknown'
        and not ((caching = 'off' or is_too_short) and to_seconds > ttl_seconds) as can_lose
    from priced_sums(link_sums)
    where is_priced
)

select
    * exclude (can_lose) replace (if(lost_tokens > 0, cause, null) as cause),
    if(lost_tokens > 0, input_usd - tokens * coalesce(read_rate, input_rate), 0) as lost_usd
from (
    select
        *,
        if(can_lose and cause is not null and shortfall_tokens > 0, tokens - read_tokens, 0)
            as lost_tokens
    from with_causes(sums)
) as caused;
