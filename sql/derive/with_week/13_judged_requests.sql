-- Reads gained, or if negative lost, had `readable_tokens` been warm. Reads that the model cannot
-- account for stay as they were.
create or replace temp macro read_change(readable_tokens, basis) as
case
    when readable_tokens > basis.predicted
        then greatest(least(readable_tokens, basis.cacheable) - basis.gained_from, 0)
    when readable_tokens < basis.predicted then least(readable_tokens - basis.observed, 0)
    else 0
end;

-- One row per request, with all that is known of it. An untimed request has no links.
create or replace temp view judged_requests as
with judged as (
    select
        outcomes.*,
        if(is_caching(outcomes.caching), outcomes.predicted_tokens, 0) as model_tokens,
        case
            when not outcomes.can_cache or outcomes.caching = 'unknown' then null
            -- With caching off, only tokens within the default TTL count as lost.
            when outcomes.caching = 'off' then outcomes.in_time_tokens
            when outcomes.kind != 'assumed' then outcomes.expected_tokens
        end as due_tokens,
        coalesce(due_tokens >= outcomes.held_tokens + rounding_tokens(), false) as is_miss,
        {
            'observed': outcomes.read_tokens,
            'predicted': model_tokens,
            'cacheable': outcomes.cacheable_tokens,
            'gained_from': if(outcomes.held_tokens >= model_tokens, outcomes.read_tokens, model_tokens)
        } as basis,
        failing_hours.is_marked_too_late,
        case outcomes.kind
            when 'resumed' then resumed_links.is_guess
            when 'written' then fixed_sizes.is_guess and outcomes.gap_seconds > outcomes.ttl_seconds
        end as is_guess,
        changes.change_detail,
        previous.request_id as previous_request_id
    from outcomes
    left join failing_hours
        on
            outcomes.stream_key = failing_hours.stream_key
            and outcomes.started_us // 3600000000 = failing_hours.hour_number
    left join resumed_links on outcomes.call_id = resumed_links.call_id
    left join fixed_sizes using (day_number, scope_key, cached_tokens)
    left join changes on outcomes.call_id = changes.call_id
    left join senders as previous on outcomes.previous_id = previous.call_id
),

facts as (
    select
        request_key,
        day_number,
        caching,
        evidence_of(kind, is_conversation, is_body) as evidence,
        case
            when has_blocks then prefix_id
            when is_conversation then null
            when kind is not null then sized_prefix_id(kind, sent_tokens, is_fixed_size)
            when caching = 'on' then sized_prefix_id('written', cached_tokens, true)
        end as prefix_id,
        has_blocks,
        is_conversation or is_thread(kind) as is_turn,
        previous_request_id,
        gap_seconds,
        turn_gap_seconds,
        widest_gap_seconds,
        ttl_seconds,
        is_shared,
        -- A link made from a call's own read cannot test the model.
        is_caching(caching) and coalesce(
            has_blocks or is_thread(kind) or kind = 'key',
            read_tokens = 0 and (is_conversation or prefix_key is not null)
        ) as is_testable,
        cacheable_tokens >= min_tokens or is_caching(caching) as is_long_enough,
        cacheable_tokens,
        if(is_marked_too_late, 0, least(head_tokens, cacheable_tokens)) as own_head_tokens,
        sent_tokens,
        sent_5m_tokens,
        sent_30m_tokens,
        sent_1h_tokens,
        sent_12h_tokens,
        sent_24h_tokens,
        expected_tokens,
        least(model_tokens, cached_tokens) as predicted_read_tokens,
        greatest(model_tokens - held_tokens, 0) as failed_tokens,
        reachable_tokens - here_tokens as elsewhere_tokens,
        read_change(readable_5m_tokens, basis) as change_5m_tokens,
        read_change(readable_30m_tokens, basis) as change_30m_tokens,
        read_change(readable_1h_tokens, basis) as change_1h_tokens,
        read_change(readable_12h_tokens, basis) as change_12h_tokens,
        greatest(readable_5m_tokens, least(readable_1h_tokens, own_head_tokens)) as split_tokens,
        read_change(split_tokens, basis) as change_mixed_tokens,
        read_change(kept_alive_tokens, basis) as change_keepalive_tokens,
        -- Every entry is pinged to the end of the idle time, less the pings that a return saves.
        keepalive_pings() * cacheable_tokens - coalesce(spared_ping_tokens, 0) as ping_tokens,
        is_miss or (kind is not null and not (is_plain and is_caching(caching))) as is_setback,
        -- How far into the prompt each further condition held.
        if(is_miss, due_tokens, null) as due_tokens,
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
            when not is_miss then null
            when break_cause is not null then break_cause::varchar
            when is_guess then 'unexplained'
            when due_tokens < min_tokens then 'too_short'
            when caching = 'off' then if(marker_tokens < min_tokens, 'too_short', 'not_enabled')
        end as whole_cause,
        case
            when not is_miss or has_blocks then null
            when is_marked_too_late then 'marked_too_late'
            when not is_marked_too_late then 'always_rewritten'
            else change_sign::varchar
        end as change_sign
    from judged
)

select
    batch_requests.request_id,
    batch_requests.started_at,
    batch_requests.provider,
    batch_requests.stored_model as model,
    batch_requests.workload,
    batch_requests.geo,
    batch_requests.tier,
    batch_requests.layer,
    batch_requests.session_id,
    batch_requests.agent_id,
    batch_requests.deployment,
    batch_requests.prompt_tokens,
    batch_requests.context_tokens,
    batch_requests.cache_read_tokens,
    batch_requests.cache_write_tokens,
    coalesce(batch_requests.write_1h_tokens + batch_requests.write_12h_tokens, 0)
        as long_write_tokens,
    batch_requests.miss_reason,
    batch_requests.missed_tokens,
    batch_requests.prefix_tokens is not null as has_stated_size,
    coalesce(batch_requests.deployment, batch_requests.region) is not null as has_place,
    facts.own_head_tokens as head_tokens,
    facts.* exclude (request_key, has_blocks, is_turn, split_tokens, own_head_tokens) replace (
        coalesce(facts.day_number, -1) as day_number,
        coalesce(facts.caching::varchar, 'untimed') as caching,
        coalesce(facts.evidence, 'none') as evidence,
        case
            when facts.has_blocks then facts.prefix_id
            when batch_requests.prefix_id is not null then batch_requests.prefix_id
            when facts.is_turn
                then session_prefix_id(batch_requests.session_id, batch_requests.agent_id)
            else facts.prefix_id
        end as prefix_id
    )
from batch_requests
left join facts on batch_requests.request_key = facts.request_key;
