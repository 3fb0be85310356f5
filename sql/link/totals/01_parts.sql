-- The steps in this folder sum the stored links of a batch, so that the cache model and the plan
-- never read requests. They run as one statement.

-- What every sum keeps apart, since it decides the rates or whether the rows are chosen.
create macro labels() as
['workload', 'team', 'provider', 'model', 'geo', 'tier', 'asked_ttl_seconds', 'price_band'];

create view sized_parts as
with sized as (
    select * exclude (is_conversation, is_sent, ttl_seconds) from with_sizes(linked_parts)
)

select
    *,
    price_band(started_at, size_tokens) as price_band,
    hash(coalesce(session_id, request_id)) % backtest_folds() as fold,
    markers_sent > 0 as has_markers,
    marker_ttl_seconds as asked_ttl_seconds,
    coalesce(gap_ms, 0) + clear_lag_ms as clear_gap_ms,
    -- How far the read fell short of its link, rounded down to a power of two.
    case
        when link_unread_tokens >= rounding_tokens()
            then 1 << floor(log2(least(link_unread_tokens, max_step_tokens())))::integer
        else 0
    end as shortfall_tokens,
    -- Past the read come the long-lived writes, then the short-lived ones, then plain input.
    coalesce(cache_read_tokens, 0)::double as read_to,
    read_to + coalesce(write_1h_tokens + write_12h_tokens, 0) as long_to,
    read_to + coalesce(cache_write_tokens, 0) as written_to
from with_write_ttls(sized)
where is_in_cut(started_at);
