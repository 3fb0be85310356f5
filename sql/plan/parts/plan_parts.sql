-- `link_totals` in the plan's terms. `faults` stand between a part and its read. `symptoms` adds
-- what else can begin or stop: expiry, a gateway's changes, and a setting that has been replaced.
create or replace view plan_parts as
with ruled as (
    select
        link_totals.* replace (
            if(link_totals.caching = 'automatic', life_seconds, ttl_seconds) as ttl_seconds,
            -- A cause that only the counts or a factor show was not known when the gap was found.
            if(sign is null and factor is null or is_rerouted, clear_gap_seconds, null)
                as clear_gap_seconds
        ),
        cache_rules.min_tokens,
        cache_rules.max_tokens,
        link_totals.short_write_tokens + link_totals.long_write_tokens as write_tokens,
        link_totals.caching = 'automatic'
        or cache_rules.mechanism in ('automatic', 'unknown') and link_totals.caching = 'off'
            as is_automatic,
        case link_totals.caching when 'on' then link_totals.ttl_seconds when 'off' then 0 end
            as setting_seconds
    from link_totals
    left join cache_rules using (provider, model)
)

select
    *,
    if(part in ('new', 'tail'), 0, tokens - read_tokens) as unread_tokens,
    case
        when caching != 'on' then input_rate
        when write_tokens > 0
            then
                (short_write_tokens * short_write_rate + long_write_tokens * long_write_rate)
                / write_tokens
        when ttl_seconds >= 3600 then long_write_rate
        else short_write_rate
    end as miss_rate,
    if(
        part = 'head' or (part = 'new' and not is_subagent),
        arg_max(setting_seconds, (last_at, requests)) filter (
            not is_subagent and not is_too_short
        ) over (partition by workload, provider, model, part),
        null
    ) as latest_seconds,
    list_filter(
        [
            coalesce(
                change_detail::varchar, if(cause = 'prefix_changed', coalesce(detail, 'unknown'), null)
            ),
            if(caching in ('on', 'moved'), marker_fault::varchar, null),
            break_cause::varchar,
            if(is_rerouted, 'rerouted', null),
            if(is_concurrent, 'concurrent', null),
            -- Only the person can help it where an agent has no setting for the TTL.
            if(
                layer = 'agent' and format != 'claude_code'
                and cause = 'expired' and to_seconds <= 3600,
                'paused',
                null
            )
        ],
        lambda fault: fault is not null
    ) as faults,
    faults || list_filter(
        [
            if(cause = 'expired', 'expired', null),
            if(caching = 'off' and has_markers and not is_too_short, 'markers_dropped', null),
            if(caching = 'on' and asked_ttl_seconds != ttl_seconds and part = 'new', 'ttl_changed', null),
            if(setting_seconds != latest_seconds and not is_too_short, 'replaced_setting', null)
        ],
        lambda symptom: symptom is not null
    ) as symptoms
from ruled;
