-- The one scan behind coverage, policies, the backtest and the checklist: token sums per workload,
-- model, caching state, evidence and set of rates. Lists follow `ttl_grid` and `policy_grid`.
create or replace view reuse_totals as
with requests_with_writes as (
    select
        *,
        case
            when caching = 'on' then read_tokens + cache_write_tokens
            when is_long_enough then cacheable_tokens
            else 0
        end as marked_up_to_tokens,
        read_tokens * read_rate + input_usd_up_to(priced_reuse, prompt_tokens) as input_usd,
        -- The counts of several passes cannot be held against one prompt.
        is_testable and context_tokens is null as is_tested,
        -- What a token costs if it is not read.
        case
            when caching != 'on' then input_rate
            when cache_write_tokens > 0
                then input_usd_up_to(priced_reuse, marked_up_to_tokens) / cache_write_tokens
            when ttl_seconds in (3600, 43200) then long_write_rate
            else short_write_rate
        end as miss_rate
    from priced_reuse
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
    write_5m_rate,
    write_30m_rate,
    write_1h_rate,
    write_12h_rate,
    count(*) as requests,
    count(cache_read_tokens) as requests_with_counts,
    count(widest_gap_seconds) as requests_with_gaps,
    count(*) filter (expected_tokens >= 128) as repeating_requests,
    bool_or(is_shared) as is_shared,
    bool_or(has_place) as has_place,
    bool_and(has_stated_size) as has_stated_size,
    sum(prompt_tokens) as prompt_tokens,
    sum(read_tokens) as read_tokens,
    sum(long_write_tokens) as long_write_tokens,
    sum(short_write_tokens) as short_write_tokens,
    sum(input_usd) as input_usd,
    sum(cacheable_tokens) as cacheable_tokens,
    sum(marked_up_to_tokens) as marked_up_to_tokens,
    sum(sent_tokens) as sent_tokens,
    sum(elsewhere_tokens) as elsewhere_tokens,
    sum(predicted_read_tokens) as predicted_tokens,
    sum(failed_tokens) as failed_tokens,
    sum(ping_tokens) as ping_tokens,
    sum(cacheable_tokens - head_tokens) filter (head_tokens > 0) as tail_tokens,
    sum(greatest(head_tokens - read_tokens - change_mixed_tokens, 0)) as head_write_tokens,
    count(*) filter (is_tested) as tested_requests,
    sum(read_tokens) filter (is_tested) as tested_read_tokens,
    sum(predicted_read_tokens) filter (is_tested) as tested_predicted_tokens,
    sum(input_usd) filter (is_tested) as tested_input_usd,
    sum(input_usd + (read_tokens - predicted_read_tokens) * (miss_rate - read_rate)) filter (
        is_tested
    ) as tested_predicted_usd,
    [
        count(*) filter (widest_gap_seconds <= 300),
        count(*) filter (widest_gap_seconds <= 1800),
        count(*) filter (widest_gap_seconds <= 3600),
        count(*) filter (widest_gap_seconds <= 43200),
        count(*) filter (widest_gap_seconds <= 86400)
    ] as covered_requests,
    [
        sum(sent_5m_tokens),
        sum(sent_30m_tokens),
        sum(sent_1h_tokens),
        sum(sent_12h_tokens),
        sum(sent_24h_tokens)
    ] as covered_tokens,
    [
        sum(least(coalesce(sent_5m_tokens, 0), cacheable_tokens)),
        sum(least(coalesce(sent_30m_tokens, 0), cacheable_tokens)),
        sum(least(coalesce(sent_1h_tokens, 0), cacheable_tokens)),
        sum(least(coalesce(sent_12h_tokens, 0), cacheable_tokens)),
        sum(least(coalesce(sent_24h_tokens, 0), cacheable_tokens))
    ] as warm_tokens,
    [
        sum(greatest(change_5m_tokens, 0)),
        sum(greatest(change_30m_tokens, 0)),
        sum(greatest(change_1h_tokens, 0)),
        sum(greatest(change_12h_tokens, 0)),
        sum(greatest(change_mixed_tokens, 0)),
        sum(greatest(change_keepalive_tokens, 0))
    ] as gained_tokens,
    [
        sum(change_5m_tokens),
        sum(change_30m_tokens),
        sum(change_1h_tokens),
        sum(change_12h_tokens),
        sum(change_mixed_tokens),
        sum(change_keepalive_tokens)
    ] as changed_tokens
from requests_with_writes
group by all;
