-- The sums behind coverage, policies, the backtest and the checklist. One row per workload, model,
-- caching state, evidence and set of rates, with `overall` for its workload and model as a whole.
create or replace view reuse_totals as
with both_totals as (
    select * from request_totals
    union all by name
    select * from setback_totals
),

totals as (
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
        min(first_at) as first_at,
        max(last_at) as last_at,
        bool_or(is_shared) as is_shared,
        bool_or(has_place) as has_place,
        bool_and(has_stated_size) as has_stated_size,
        sum(requests) as requests,
        sum(requests_with_counts) as requests_with_counts,
        sum(requests_with_gaps) as requests_with_gaps,
        sum(prompt_tokens) as prompt_tokens,
        sum(read_tokens) as read_tokens,
        sum(long_write_tokens) as long_write_tokens,
        sum(short_write_tokens) as short_write_tokens,
        sum(cacheable_tokens) as cacheable_tokens,
        sum(sent_tokens) as sent_tokens,
        sum(reusable_tokens) as reusable_tokens,
        sum(predicted_tokens) as predicted_tokens,
        sum(failed_tokens) as failed_tokens,
        sum(overdue_requests) as overdue_requests,
        sum(overdue_hits) as overdue_hits,
        sum(elsewhere_tokens) as elsewhere_tokens,
        sum(ping_tokens) as ping_tokens,
        sum(tail_tokens) as tail_tokens,
        sum(head_write_tokens) as head_write_tokens,
        sum(input_usd) as input_usd,
        sum(requests) filter (is_tested) as tested_requests,
        sum(read_tokens) filter (is_tested) as tested_read_tokens,
        sum(predicted_tokens) filter (is_tested) as tested_predicted_tokens,
        sum(input_usd) filter (is_tested) as tested_input_usd,
        sum((read_tokens - predicted_tokens) * (miss_rate - read_rate)) filter (is_tested)
            as tested_error_usd,
        any_value(late_requests) as late_requests,
        any_value(late_tokens) as late_tokens,
        any_value(late_reusable_tokens) as late_reusable_tokens,
        any_value(changed_tokens) as changed_tokens,
        any_value(gained_tokens) as gained_tokens,
        any_value(shared_gain_tokens) as shared_gain_tokens
    from both_totals
    group by all
),

weighed as (
    select
        *,
        sum(sent_tokens) over (partition by workload, provider, model, evidence) as evidence_tokens
    from totals
),

workloads as (
    select
        workload,
        provider,
        model,
        {
            'layer': arg_max(layer, (requests, layer)),
            'first_at': min(first_at),
            'last_at': max(last_at),
            'requests': sum(requests),
            'uncounted_share': 1 - sum(requests_with_counts) / sum(requests),
            'input_usd': sum(input_usd),
            'no_cache_input_usd': sum(prompt_tokens * input_rate),
            'short_write_tokens': sum(short_write_tokens),
            'long_premium_usd': sum(short_write_tokens * (long_write_rate - short_write_rate)),
            'predicted_tokens': sum(predicted_tokens),
            'cost_error': sum(tested_error_usd) / nullif(sum(tested_input_usd), 0),
            'has_unlogged_ttl': sum(long_write_tokens) = 0
            and sum(overdue_hits) >= greatest(sum(overdue_requests) * 0.8, 3),
            'is_shared': bool_or(is_shared),
            'evidence': coalesce(
                arg_max(evidence, (evidence_tokens, evidence)) filter (evidence != 'none'), 'none'
            ),
            'unlinked_share': sum(if(evidence = 'none', requests, 0)) / sum(requests),
            'assumed_share': sum(if(evidence = 'assumed', sent_tokens, 0))
            / nullif(sum(sent_tokens), 0),
            'counted_share': sum(if(evidence = 'tokens', sent_tokens, 0))
            / nullif(sum(sent_tokens), 0),
            -- Real caches are imperfect. This is how often reads inside the TTL came about.
            'reliability': 1 - least(
                coalesce(
                    sum(if(caching = 'on', failed_tokens, 0))
                    / nullif(sum(if(caching = 'on', predicted_tokens, 0)), 0),
                    0
                ),
                1
            ),
            'is_mostly_off': sum(
                if(caching in ('off', 'unknown') and is_long_enough, cacheable_tokens, 0)
            )
            > sum(if(caching = 'on', cacheable_tokens, 0))
        } as overall
    from weighed
    group by all
)

select
    totals.*,
    workloads.overall
from totals
inner join workloads
    on
        totals.workload = workloads.workload
        and totals.provider is not distinct from workloads.provider
        and totals.model is not distinct from workloads.model;
