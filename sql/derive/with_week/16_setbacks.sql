-- Reads gained, or if negative lost, had `readable_tokens` been warm. Reads that the model cannot
-- account for stay as they were.
create or replace temp macro read_change(readable_tokens, basis) as
case
    when readable_tokens > basis.predicted
        then greatest(least(readable_tokens, basis.cacheable) - basis.gained_from, 0)
    when readable_tokens < basis.predicted then least(readable_tokens - basis.observed, 0)
    else 0
end;

-- One row per request that missed, or that would under some policy: how far into its prompt each
-- condition for a read held, and what each policy would change.
create or replace temp view setbacks as
with judged as (
    select
        outcomes.*,
        changes.change_detail,
        failing_hours.is_marked_too_late,
        if(is_caching(outcomes.caching), outcomes.predicted_tokens, 0) as model_tokens,
        case
            when not outcomes.can_cache or outcomes.caching = 'unknown' then null
            -- With caching off, only tokens within the default TTL count as lost.
            when outcomes.caching = 'off' then outcomes.in_time_tokens
            when outcomes.kind = 'assumed' then null
            -- A few tokens past the last marker could never have been read.
            when outcomes.expected_tokens < outcomes.cached_tokens + rounding_tokens()
                then least(coalesce(outcomes.expected_tokens, 0), outcomes.cached_tokens)
            else outcomes.expected_tokens
        end as wanted_tokens,
        case outcomes.kind
            when 'resumed' then resumed_links.is_guess
            when 'written' then fixed_sizes.is_guess and outcomes.gap_seconds > outcomes.ttl_seconds
        end as is_guess,
        greatest(
            outcomes.readable_5m_tokens, least(outcomes.readable_1h_tokens, outcomes.head_tokens)
        ) as readable_mixed_tokens,
        {
            'observed': outcomes.read_tokens,
            'predicted': model_tokens,
            'cacheable': outcomes.cacheable_tokens,
            'gained_from':
            if(outcomes.held_tokens >= model_tokens, outcomes.read_tokens, model_tokens)
        } as basis
    from setback_outcomes as outcomes
    left join fixed_sizes using (day_number, stream_key, cached_tokens)
    left join failing_hours
        on
            outcomes.stream_key = failing_hours.stream_key
            and outcomes.started_us // 3600000000 = failing_hours.hour_number
    left join resumed_links on outcomes.call_id = resumed_links.call_id
    left join changes on outcomes.call_id = changes.call_id
)

select
    request_id,
    started_at,
    provider,
    model,
    workload,
    geo,
    tier,
    layer,
    deployment,
    prompt_tokens,
    context_tokens,
    cache_read_tokens,
    cache_write_tokens,
    long_write_tokens,
    caching,
    evidence,
    previous_request_id,
    gap_seconds,
    turn_gap_seconds,
    is_long_enough,
    cacheable_tokens,
    head_tokens,
    sent_tokens,
    miss_reason,
    missed_tokens,
    widest_gap_seconds,
    coalesce(sent_5m_tokens, 0) as sent_5m_tokens,
    coalesce(sent_30m_tokens, 0) as sent_30m_tokens,
    coalesce(sent_1h_tokens, 0) as sent_1h_tokens,
    coalesce(sent_12h_tokens, 0) as sent_12h_tokens,
    coalesce(sent_24h_tokens, 0) as sent_24h_tokens,
    read_change(readable_5m_tokens, basis) as change_5m_tokens,
    read_change(readable_30m_tokens, basis) as change_30m_tokens,
    read_change(readable_1h_tokens, basis) as change_1h_tokens,
    read_change(readable_12h_tokens, basis) as change_12h_tokens,
    read_change(readable_mixed_tokens, basis) as change_mixed_tokens,
    read_change(kept_alive_tokens, basis) as change_keepalive_tokens,
    greatest(model_tokens - held_tokens, 0) as failed_tokens,
    greatest(in_time_tokens - greatest(model_tokens, held_tokens), 0) as mendable_tokens,
    reachable_tokens - here_tokens as elsewhere_tokens,
    if(wanted_tokens >= held_tokens + rounding_tokens(), wanted_tokens, null) as due_tokens,
    held_tokens,
    in_time_tokens,
    unchanged_tokens,
    marked_tokens,
    reachable_tokens,
    here_tokens,
    ready_tokens,
    marker_tokens,
    change_detail,
    case
        when due_tokens is null then null
        when break_cause is not null then break_cause::varchar
        when is_guess then 'unexplained'
        when due_tokens < min_tokens then 'too_short'
        when caching = 'off' then if(marker_tokens < min_tokens, 'too_short', 'not_enabled')
    end as whole_cause,
    case
        when has_blocks then null
        when is_marked_too_late then 'marked_too_late'
        when change_sign = 'shrank' then 'shrank'
        when not is_marked_too_late then 'always_rewritten'
        else change_sign::varchar
    end as change_sign,
    day_number
from judged;
