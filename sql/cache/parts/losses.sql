-- One row per request and cause. Each condition for a read holds up to some point in the prompt,
-- and each point lies at or before the last, so the tokens between two points have one cause.
create or replace view losses as
with reported as (
    select
        *,
        case
            when miss_reason = 'model_changed' then 'model_switched'
            when miss_reason = 'context_compacted' then 'compacted'
            when ends_with(miss_reason, '_changed') then 'prefix_changed'
        end as provider_cause,
        coalesce(held_tokens, read_tokens) as lost_from_tokens,
        -- The provider may have compared the request with one that the logs do not hold.
        coalesce(due_tokens, least(read_tokens + missed_tokens, prompt_tokens)) as lost_to_tokens,
        case
            when whole_cause is not null then whole_cause
            when provider_cause != 'prefix_changed' or due_tokens is null then provider_cause
        end as sole_cause
    from priced_links(stored_setbacks)
    where due_tokens is not null or (missed_tokens >= 128 and turn_gap_seconds is null)
),

edged as (
    select
        *,
        if(
            sole_cause is null,
            miss_edge(in_time_tokens, read_tokens, lost_from_tokens, lost_to_tokens),
            read_tokens
        ) as in_time_edge,
        -- Once the prefix has changed, that is the first cause to fit all that lies before it.
        if(
            provider_cause is null and unchanged_tokens > in_time_edge - 128,
            in_time_edge,
            read_tokens
        ) as unchanged_edge,
        miss_edge(reachable_tokens, read_tokens, lost_from_tokens, unchanged_edge)
            as reachable_edge,
        miss_edge(here_tokens, read_tokens, lost_from_tokens, reachable_edge) as here_edge,
        miss_edge(ready_tokens, read_tokens, lost_from_tokens, here_edge) as ready_edge
    from reported
    where due_tokens is not null or provider_cause is not null
),

spans as (
    select
        *,
        unnest([
            'expired', 'prefix_changed', 'breakpoint', 'rerouted', 'concurrent', 'unexplained'
        ]) as span,
        unnest([
            lost_to_tokens, in_time_edge, unchanged_edge, reachable_edge, here_edge, ready_edge
        ]) as to_tokens,
        unnest([
            in_time_edge, unchanged_edge, reachable_edge, here_edge, ready_edge, read_tokens
        ]) as from_tokens
    from edged
),

caused as (
    select
        *,
        case
            when sole_cause is not null then sole_cause
            when span = 'breakpoint' and change_detail != 'history' then 'prefix_changed'
            when span != 'unexplained' or change_sign is null then span
            when change_sign = 'marked_too_late' then 'breakpoint'
            else 'prefix_changed'
        end as cause,
        premium_usd(
            to_tokens - read_tokens, long_write_tokens, long_write_rate - input_rate,
            short_write_tokens, short_write_rate - input_rate
        ) as premium_to_usd,
        premium_usd(
            from_tokens - read_tokens, long_write_tokens, long_write_rate - input_rate,
            short_write_tokens, short_write_rate - input_rate
        ) as premium_from_usd
    from spans
    where to_tokens > from_tokens
)

select
    request_id,
    started_at,
    workload,
    provider,
    model,
    layer,
    deployment,
    previous_request_id,
    gap_seconds,
    cause,
    case
        when cause = 'prefix_changed'
            then
                coalesce(
                    change_detail,
                    case
                        when provider_cause is null then null
                        when miss_reason = 'system_changed' then 'system'
                        when miss_reason = 'tools_changed' then 'tools'
                        when miss_reason in ('messages_changed', 'input_changed') then 'history'
                        else 'settings'
                    end
                )
        when cause != 'breakpoint' then null
        when span = 'unexplained' then 'after_varying_content'
        when marked_tokens > from_tokens + 128 then 'beyond_lookback'
        when marker_tokens > to_tokens then 'after_varying_content'
        else 'unmarked'
    end as detail,
    if(cause != span and span = 'unexplained', change_sign, null) as sign,
    -- An expiry can hide a change that would have missed anyway.
    if(cause = 'expired' and gap_seconds <= 3600, change_detail, null) as hidden_detail,
    if(cause = provider_cause and change_detail is null, 'provider', evidence) as evidence,
    to_tokens - from_tokens as lost_tokens,
    lost_tokens * input_rate + premium_to_usd - premium_from_usd as paid_usd,
    paid_usd - lost_tokens * read_rate as lost_usd,
    -- Moving a marker also changes what is written: less varying content, or more history.
    case detail
        when 'after_varying_content'
            then
                long_write_tokens * (long_write_rate - input_rate)
                + short_write_tokens * (short_write_rate - input_rate)
                - premium_to_usd
        when 'unmarked' then (to_tokens - prompt_tokens) * (short_write_rate - input_rate)
        else 0
    end as write_saving_usd
from caused;
