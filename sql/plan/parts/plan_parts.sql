-- A table like `link_totals` in the plan's terms. `traffic` stands for a workload on one model.
-- `faults` stand between a part and its read, and `symptoms` adds what else can begin or stop:
-- expiry, a gateway's changes, and a setting that has been replaced. Both are names with commas.
create or replace macro plan_parts(totals) as table
    with sums as not materialized (
        select
            sums.* replace (
                rules.mechanism as mechanism, -- noqa: AL09
                rules.promises_hits as promises_hits -- noqa: AL09
            ),
            hash(text_hash(sums.workload), sums.provider, sums.model) as traffic,
            rules.min_tokens,
            rules.max_tokens,
            rules.default_ttl_seconds,
            rules.long_ttl_seconds,
            short_write_tokens + long_write_tokens as write_tokens,
            caching = 'off' and has_markers and rules.mechanism in ('marked', 'implicit')
                as is_ignored,
            is_ignored and to_seconds is not null and marker_fault is null and not is_too_short
                as is_dropped,
            -- A `new` row has the flag of its link, and may itself be long enough.
            if(part = 'new', end_tokens < min_tokens and write_tokens = 0, is_too_short)
                as is_short,
            other_write_multiple(sums.provider, sums.model, asked_ttl_seconds) is not null
                as has_rare_ttl,
            case
                when is_subagent or is_short or caching not in ('on', 'off') then null
                when caching = 'off' then 0
                when has_rare_ttl then asked_ttl_seconds
                when long_write_tokens > short_write_tokens then long_ttl_seconds
                when short_write_tokens > 0 then default_ttl_seconds
                else ttl_seconds
            end as setting_seconds
        from query_table(totals) as sums
        left join cache_rules as rules
            on hash(sums.provider, sums.model) = hash(rules.provider, rules.model)
    ),

    habits as (
        select
            traffic,
            bool_or(is_dropped) as has_drops,
            bool_or(is_link and part != 'head' and not is_conversation) as has_documents,
            max(if(part = 'head', end_tokens, null)) as head_end_tokens,
            bool_or(long_write_tokens > 0 or has_rare_ttl) as has_long_writes,
            max(short_write_tokens) > 0 as has_short_writes,
            arg_max(if(part = 'new', setting_seconds, null), last_at) as tail_seconds,
            arg_max(if(part = 'head', setting_seconds, null), last_at) as head_seconds,
            max(utc_day) - least(proving_days(), (max(utc_day) - min(utc_day) + 1) // 2)::integer
                as last_early_day,
            -- Ids and sizes only claim that prompts begin alike. Reads or bodies show it.
            sum(if(is_link and read_tokens > (1 - guessed_share()) * tokens, requests, 0)) as reads,
            sum(if(is_link and evidence = 'body', requests, 0)) as bodies,
            sum(if(is_link and evidence = 'body' and change_detail is null, requests, 0))
                as like_bodies,
            reads >= proving_requests()
            or like_bodies >= greatest(proving_requests(), (1 - guessed_share()) * bodies)
                as is_proven
        from sums
        group by traffic
    ),

    ruled as (
        select
            sums.* replace (
                -- Markers that all stand too early to be cached are misplaced, and not dropped.
                if(is_ignored and not has_drops, 'on', caching) as caching,
                is_short as is_too_short,
                case
                    when caching != 'on' or has_rare_ttl then ttl_seconds
                    -- A late hit is no sign of a long TTL in a workload that never pays for one.
                    when not has_long_writes then default_ttl_seconds
                    when marker_fault = 'unmarked' then coalesce(asked_ttl_seconds, ttl_seconds)
                    else ttl_seconds
                end as ttl_seconds,
                (is_guess or change_detail = 'unknown' or not (is_proven or evidence = 'body'))
                is true as is_guess,
                -- A store of format 1 names no gateway.
                coalesce(gateway, if(starts_with(format, 'litellm'), 'litellm', null)) as gateway,
                -- What only the counts or a factor show was not known when the gap was found.
                if((sign is null and factor is null) or is_rerouted, clear_gap_seconds, null)
                    as clear_gap_seconds
            ),
            habits.tail_seconds,
            habits.head_seconds,
            habits.is_proven,
            habits.has_long_writes,
            caching = 'automatic'
            or (mechanism in ('automatic', 'unknown') and caching in ('off', 'moved'))
                as is_automatic,
            -- A moved marker still takes in a document at first sight, and an implicit cache all.
            mechanism = 'implicit' or (has_documents and link_tokens <= head_end_tokens)
                as keeps_tail,
            coalesce(utc_day > last_early_day, false) as is_recent,
            if(
                asked_ttl_seconds = long_ttl_seconds,
                short_write_tokens > 0 and long_write_tokens = 0,
                asked_ttl_seconds > 0 and long_write_tokens > 0 and not has_short_writes
            ) as has_other_ttl,
            (has_long_writes or 0 in (setting_seconds, tail_seconds)) and setting_seconds
            != case part when 'new' then tail_seconds when 'head' then head_seconds end
                as is_replaced,
            -- Only the person can help it where an agent has no setting for the TTL.
            (
                layer = 'agent' and format != 'claude_code'
                and cause = 'expired' and to_seconds <= 3600
            ) is true as is_paused
        from sums
        inner join habits using (traffic)
    )

    select
        -- A cache with no TTL to choose gives back what it was measured to, at any gap.
        ruled.* replace (
            if(lives.hit_rate is null, ruled.ttl_seconds, followed_days() * 86400) as ttl_seconds,
            coalesce(
                if(caching = 'moved', lives.read_share, lives.hit_rate),
                if(promises_hits, 1, ruled.reliability),
                1
            ) as reliability
        ),
        is_link and caching = 'on' and ruled.ttl_seconds = 300
        and ruled.to_seconds between 601 and 3600 as is_overdue,
        is_link and is_renewal and not is_too_short as is_renewed,
        case
            when write_tokens > 0
                then
                    (short_write_tokens * short_write_rate + long_write_tokens * long_write_rate)
                    / write_tokens
            when caching != 'on' then input_rate
            when ruled.ttl_seconds = long_ttl_seconds then long_write_rate
            else short_write_rate
        end as miss_rate,
        concat_ws(
            ',',
            coalesce(
                change_detail::varchar,
                if(cause = 'prefix_changed', coalesce(detail, 'unknown'), null)
            ),
            if(caching in ('on', 'moved'), marker_fault, null),
            break_cause,
            if(is_rerouted, 'rerouted', null),
            if(is_concurrent, 'concurrent', null),
            if(is_paused, 'paused', null)
        ) as faults,
        concat_ws(
            ',',
            nullif(faults, ''),
            if(cause = 'expired', 'expired', null),
            if(is_dropped, 'markers_dropped', null),
            if(has_other_ttl, 'ttl_changed', null),
            if(is_replaced, 'replaced_setting', null)
        ) as symptoms
    from ruled
    left join cache_lifetimes as lives
        on
            if(ruled.is_automatic and not ruled.is_paused, ruled.provider, null) = lives.provider
            and ruled.model = lives.model
            and ruled.ttl_seconds = lives.ttl_seconds
            and ruled.to_seconds > lives.from_seconds
            and ruled.to_seconds <= lives.to_seconds;
