-- What sets the groups of `request_totals` back from every repeat being read under any policy.
-- The lists follow `ttl_grid` and `policy_grid`.
create or replace view setback_totals as
with setbacks as (
    select
        *,
        caching = 'on'
        and write_1h_rate is not null
        and gap_seconds between 420 and 3600
        and in_time_tokens + 128 <= sent_1h_tokens as is_overdue
    from priced_links(stored_setbacks)
)

select
    workload,
    provider,
    model,
    layer,
    caching,
    evidence,
    is_long_enough,
    input_rate,
    read_rate,
    short_write_rate,
    long_write_rate,
    sum(elsewhere_tokens) as elsewhere_tokens,
    sum(failed_tokens) as failed_tokens,
    -- Well past 5 minutes and within the hour, where the log states only the short TTL.
    count(*) filter (is_overdue) as overdue_requests,
    count(*) filter (is_overdue and read_tokens + 128 > sent_1h_tokens) as overdue_hits,
    sum(
        greatest(head_tokens - read_tokens - change_mixed_tokens, 0)
        - greatest(head_tokens - read_tokens, 0)
    ) as head_write_tokens,
    [
        count(*) filter (widest_gap_seconds > 300),
        count(*) filter (widest_gap_seconds > 1800),
        count(*) filter (widest_gap_seconds > 3600),
        count(*) filter (widest_gap_seconds > 43200),
        count(*) filter (widest_gap_seconds > 86400)
    ] as late_requests,
    [
        sum(sent_tokens - sent_5m_tokens),
        sum(sent_tokens - sent_30m_tokens),
        sum(sent_tokens - sent_1h_tokens),
        sum(sent_tokens - sent_12h_tokens),
        sum(sent_tokens - sent_24h_tokens)
    ] as late_tokens,
    [
        sum(greatest(least(sent_tokens, cacheable_tokens) - sent_5m_tokens, 0)),
        sum(greatest(least(sent_tokens, cacheable_tokens) - sent_30m_tokens, 0)),
        sum(greatest(least(sent_tokens, cacheable_tokens) - sent_1h_tokens, 0)),
        sum(greatest(least(sent_tokens, cacheable_tokens) - sent_12h_tokens, 0)),
        sum(greatest(least(sent_tokens, cacheable_tokens) - sent_24h_tokens, 0))
    ] as late_reusable_tokens,
    [
        sum(change_5m_tokens),
        sum(change_30m_tokens),
        sum(change_1h_tokens),
        sum(change_12h_tokens),
        sum(change_mixed_tokens),
        sum(change_keepalive_tokens)
    ] as changed_tokens,
    [
        sum(greatest(change_5m_tokens, 0)),
        sum(greatest(change_30m_tokens, 0)),
        sum(greatest(change_1h_tokens, 0)),
        sum(greatest(change_12h_tokens, 0)),
        sum(greatest(change_mixed_tokens, 0)),
        sum(greatest(change_keepalive_tokens, 0))
    ] as gained_tokens,
    -- Gains on tokens that were in time already, and that a fix would also bring.
    [
        sum(least(greatest(change_5m_tokens, 0), mendable_tokens)),
        sum(least(greatest(change_30m_tokens, 0), mendable_tokens)),
        sum(least(greatest(change_1h_tokens, 0), mendable_tokens)),
        sum(least(greatest(change_12h_tokens, 0), mendable_tokens)),
        sum(least(greatest(change_mixed_tokens, 0), mendable_tokens)),
        sum(least(greatest(change_keepalive_tokens, 0), mendable_tokens))
    ] as shared_gain_tokens
from setbacks
group by all;
