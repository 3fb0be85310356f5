-- `link_totals` in the plan's terms. `faults` stand between a part and its read. `symptoms` adds
-- what else can begin or stop: expiry, a gateway's changes, and a setting that has been replaced.
create or replace view plan_parts as
with totals as (
    select
        -- Joins further on need names, also where the log has none.
        link_totals.* replace (
            coalesce(link_totals.provider, '') as provider,
            coalesce(link_totals.model, '') as model,
            cache_rules.mechanism as mechanism, -- noqa: AL09
            cache_rules.promises_hits as promises_hits -- noqa: AL09
        ),
        cache_rules.min_tokens,
        cache_rules.max_tokens,
        cache_rules.default_ttl_seconds,
        short_write_tokens + long_write_tokens as write_tokens,
        caching = 'off' and has_markers and cache_rules.mechanism in ('marked', 'implicit')
            as is_ignored,
        is_ignored and to_seconds is not null and marker_fault is null and not is_too_short
            as is_dropped,
        -- A `new` row has the flag of its link, and may itself be long enough.
        if(part = 'new', end_tokens < min_tokens and write_tokens = 0, is_too_short) as is_short,
        case
            when is_subagent or is_short or caching not in ('on', 'off') then null
            when caching = 'off' then 0
            when long_write_tokens > short_write_tokens then long_ttl_seconds
            when short_write_tokens > 0 then default_ttl_seconds
            else ttl_seconds
        end as setting_seconds,
        caching = 'automatic'
        or (cache_rules.mechanism in ('automatic', 'unknown') and caching in ('off', 'moved'))
            as is_automatic
    from link_totals
    left join cache_rules
        on
            link_totals.provider is not distinct from cache_rules.provider
            and link_totals.model is not distinct from cache_rules.model
),

habits as (
    select
        workload,
        provider,
        model,
        bool_or(is_dropped) as has_drops,
        bool_or(is_link and part != 'head' and not is_conversation) as has_documents,
        max(end_tokens) filter (part = 'head') as head_end_tokens,
        sum(long_write_tokens) > 0 as has_long_writes,
        sum(short_write_tokens) > 0 as has_short_writes,
        arg_max(setting_seconds, last_at) filter (part = 'new') as tail_seconds,
        arg_max(setting_seconds, last_at) filter (part = 'head') as head_seconds,
        max(utc_day) - least(proving_days(), (max(utc_day) - min(utc_day) + 1) // 2)::integer
            as last_early_day
    from totals
    group by all
),

ruled as (
    select
        totals.* replace (
            -- Markers that all stand too early to be cached are misplaced, and not dropped.
            if(is_ignored and not has_drops, 'on', caching::varchar) as caching,
            is_short as is_too_short,
            case
                when caching != 'on' then ttl_seconds
                -- A late hit is no sign of a long TTL in a workload that never pays for one.
                when not has_long_writes then default_ttl_seconds
                when marker_fault = 'unmarked' then coalesce(asked_ttl_seconds, ttl_seconds)
                else ttl_seconds
            end as ttl_seconds,
            coalesce(is_guess or change_detail = 'unknown', false) as is_guess,
            -- A store of format 1 names no gateway.
            coalesce(gateway, if(starts_with(format, 'litellm'), 'litellm', null)) as gateway,
            -- A cause that only the counts or a factor show was not known when the gap was found.
            if((sign is null and factor is null) or is_rerouted, clear_gap_seconds, null)
                as clear_gap_seconds
        ),
        habits.tail_seconds,
        habits.head_seconds,
        -- A moved marker still takes in a document at first sight, and an implicit cache all of it.
        totals.mechanism = 'implicit' or (has_documents and link_tokens <= head_end_tokens)
            as keeps_tail,
        coalesce(utc_day > last_early_day, false) as is_recent,
        if(
            asked_ttl_seconds >= 3600,
            short_write_tokens > 0 and long_write_tokens = 0,
            asked_ttl_seconds > 0 and long_write_tokens > 0 and not has_short_writes
        ) as has_other_ttl,
        (has_long_writes or 0 in (setting_seconds, tail_seconds)) and setting_seconds
        != case part when 'new' then tail_seconds when 'head' then head_seconds end as is_replaced,
        -- Only the person can help it where an agent has no setting for the TTL.
        coalesce(
            layer = 'agent' and format != 'claude_code'
            and cause = 'expired' and to_seconds <= 3600,
            false
        ) as is_paused
    from totals
    left join habits using (workload, provider, model)
)

select
    -- A cache with no TTL to choose gives back what it was measured to, at any gap.
    ruled.* replace (
        if(lifetimes.hit_rate is null, ruled.ttl_seconds, followed_days() * 86400) as ttl_seconds,
        coalesce(
            if(caching = 'moved', lifetimes.read_share, lifetimes.hit_rate),
            if(promises_hits, 1, ruled.reliability),
            1
        ) as reliability
    ),
    is_link and caching = 'on' and ruled.ttl_seconds = 300
    and ruled.to_seconds between 601 and 3600 as is_overdue,
    is_link and is_renewal and not is_too_short as is_renewed,
    if(part in ('new', 'tail'), 0, tokens - read_tokens) as unread_tokens,
    case
        when write_tokens > 0
            then
                (short_write_tokens * short_write_rate + long_write_tokens * long_write_rate)
                / write_tokens
        when caching != 'on' then input_rate
        when ruled.ttl_seconds >= 3600 then long_write_rate
        else short_write_rate
    end as miss_rate,
    list_filter(
        [
            coalesce(
                change_detail::varchar,
                if(cause = 'prefix_changed', coalesce(detail, 'unknown'), null)
            ),
            if(caching in ('on', 'moved'), marker_fault::varchar, null),
            break_cause::varchar,
            if(is_rerouted, 'rerouted', null),
            if(is_concurrent, 'concurrent', null),
            if(is_paused, 'paused', null)
        ],
        lambda fault: fault is not null
    ) as faults,
    faults || list_filter(
        [
            if(cause = 'expired', 'expired', null),
            if(is_dropped, 'markers_dropped', null),
            if(has_other_ttl, 'ttl_changed', null),
            if(is_replaced, 'replaced_setting', null)
        ],
        lambda symptom: symptom is not null
    ) as symptoms
from ruled
left join cache_lifetimes as lifetimes
    on
        if(ruled.is_automatic and not ruled.is_paused, ruled.provider, null) = lifetimes.provider
        and ruled.model = lifetimes.model
        and ruled.ttl_seconds = lifetimes.ttl_seconds
        and band_end(ruled.to_seconds, lifetime_edges()) = lifetimes.to_seconds;
