-- One row per call: what it could have read, what it lost, and what another TTL would change.
create or replace temp table outcomes as
with coverage as (
    select
        call_id,
        sum(tokens)::integer as sent_tokens,
        max(end_tokens) filter (gap_seconds <= 300) as sent_5m_tokens,
        max(end_tokens) filter (gap_seconds <= 1800) as sent_30m_tokens,
        max(end_tokens) filter (gap_seconds <= 3600) as sent_1h_tokens,
        max(end_tokens) filter (gap_seconds <= 43200) as sent_12h_tokens,
        max(end_tokens) filter (gap_seconds <= 86400) as sent_24h_tokens,
        coalesce(
            max(gap_seconds) filter (tokens >= rounding_tokens()), min(gap_seconds)
        ) as widest_gap_seconds
    from stretches
    group by call_id
),

shapes as (
    select
        call_id,
        prompt.head_hash is not null as is_body,
        prompt.block_tokens[nullif(prompt.head_blocks, 0)] as head_tokens,
        prompt.block_tokens[prompt.marks[-1]] as marker_tokens,
        prompt.block_tokens[-2] as all_but_last_tokens
    from bodies
),

joined as (
    select
        calls.* exclude (head_tokens, request_id),
        calls.started_us // 3600000000 as hour_number,
        reach.* exclude (call_id, predicted_tokens),
        coverage.* exclude (call_id),
        changes.change_detail,
        shapes.is_body,
        shapes.marker_tokens,
        coalesce(reach.predicted_tokens, 0) as predicted_tokens,
        coalesce(shapes.head_tokens, heads.tokens, 0) as head_tokens,
        -- What is read or written, or would be with a marker in the natural place.
        case
            when is_caching(calls.caching) then calls.cached_tokens
            when shapes.is_body and not coalesce(reach.is_continuation, false)
                then coalesce(
                    shapes.marker_tokens,
                    greatest(shapes.all_but_last_tokens, coverage.sent_tokens),
                    calls.size_tokens
                )
            when calls.has_blocks or reach.deepest.kind = 'thread' then calls.size_tokens
            else least(coalesce(coverage.sent_tokens, calls.prefix_tokens), calls.size_tokens)
        end as cacheable_tokens,
        -- A read near an estimated size is a read of that entry.
        if(
            reach.exact_predicted_tokens is distinct from reach.predicted_tokens
            and calls.read_tokens >= reach.predicted_tokens * 0.6,
            greatest(calls.read_tokens, reach.predicted_tokens),
            calls.read_tokens
        ) as held_tokens
    from calls
    left join reach on calls.call_id = reach.call_id
    left join coverage on calls.call_id = coverage.call_id
    left join shapes on calls.call_id = shapes.call_id
    left join changes on calls.call_id = changes.call_id
    left join count_uses as heads on calls.call_id = heads.call_id and heads.kind in ('head', 'key')
)

select * from joined;

-- Where nearly every read that should have hit fails, the prefix is not what its ids or counts say.
create or replace temp table failing_streams as
select
    stream_key,
    day_number,
    hour_number
from outcomes
where ready_tokens >= min_tokens and is_caching(caching) and not has_blocks
group by grouping sets ((stream_key, day_number), (stream_key, day_number, hour_number))
having
    count(*) >= if(hour_number is null and bool_and(caching = 'on'), 2, 5)
    and avg((held_tokens + rounding_tokens() <= ready_tokens)::integer) >= 0.9;

-- Reads gained (or lost, if negative) if only `readable_tokens` were warm. Reads that the model
-- cannot account for are left as they were.
create or replace temp macro read_change(outcome, readable_tokens) as
case
    when not is_caching(outcome.caching)
        then least(coalesce(readable_tokens, 0), outcome.cacheable_tokens)
    when coalesce(readable_tokens, 0) >= outcome.predicted_tokens
        then greatest(
            least(coalesce(readable_tokens, 0), outcome.cacheable_tokens)
            - greatest(outcome.predicted_tokens, outcome.read_tokens),
            0
        )
    else least(coalesce(readable_tokens, 0) - outcome.read_tokens, 0)
end;

-- The stored form of `reuse`. An untimed request has a row with no links.
create or replace temp view reuse as
with funnels as (
    select
        outcomes.*,
        -- With caching off, only tokens within the default TTL count as lost.
        case
            when not outcomes.can_cache then null
            when outcomes.caching = 'off' then outcomes.in_time_tokens
            when outcomes.caching != 'unknown' and outcomes.deepest.kind != 'assumed'
                then outcomes.expected_tokens
        end as due_tokens,
        coalesce(due_tokens >= outcomes.held_tokens + rounding_tokens(), false) as is_miss,
        failing_days.stream_key is not null or failing_hours.stream_key is not null as is_failing
    from outcomes
    left join failing_streams as failing_days
        on
            outcomes.stream_key = failing_days.stream_key
            and outcomes.day_number = failing_days.day_number
            and failing_days.hour_number is null
    left join failing_streams as failing_hours
        on
            outcomes.stream_key = failing_hours.stream_key
            and outcomes.hour_number = failing_hours.hour_number
)

select
    batch_requests.request_id,
    batch_requests.started_at,
    batch_requests.provider,
    batch_requests.stored_model as model,
    batch_requests.workload,
    batch_requests.account,
    batch_requests.geo,
    batch_requests.tier,
    batch_requests.layer,
    batch_requests.session_id,
    batch_requests.agent_id,
    batch_requests.deployment,
    batch_requests.ttft_ms,
    batch_requests.prompt_tokens,
    batch_requests.context_tokens,
    batch_requests.cache_read_tokens,
    batch_requests.cache_write_tokens,
    batch_requests.write_5m_tokens,
    batch_requests.write_1h_tokens,
    batch_requests.write_30m_tokens,
    batch_requests.write_12h_tokens,
    batch_requests.miss_reason,
    batch_requests.missed_tokens,
    coalesce(funnels.caching, 'untimed') as caching,
    evidence_of(funnels.deepest.kind, funnels.is_conversation, funnels.is_body) as evidence,
    case
        when funnels.has_blocks then prefix_name(
            batch_requests,
            'block',
            coalesce(batch_requests.prompt.marks[-1], funnels.deepest.depth, 1),
            null,
            null
        )
        when funnels.prefix_key is not null then batch_requests.prefix_id
        when funnels.is_conversation then prefix_name(batch_requests, 'thread', 0, 0, null)
        when funnels.deepest is not null then prefix_name(
            batch_requests,
            funnels.deepest.kind,
            0,
            funnels.sent_tokens,
            funnels.deepest.is_fixed_size
        )
        when funnels.caching = 'on' then 'size:' || funnels.cached_tokens
    end as prefix_id,
    previous.request_id as previous_request_id,
    funnels.deepest.gap_seconds,
    funnels.turn_gap_seconds,
    funnels.widest_gap_seconds,
    funnels.deepest.ttl_seconds,
    funnels.is_shared,
    batch_requests.prefix_tokens is not null as has_stated_size,
    coalesce(batch_requests.deployment, batch_requests.region) is not null as has_place,
    coalesce(funnels.reachable_tokens, 0) - coalesce(funnels.here_tokens, 0) as elsewhere_tokens,
    -- A link made from a call's own read cannot test the model.
    is_caching(funnels.caching) and coalesce(
        funnels.has_blocks or funnels.deepest.kind in ('thread', 'switch', 'key'), false
    ) or (
        is_caching(funnels.caching) and funnels.read_tokens = 0 and funnels.deepest is null
        and (funnels.is_conversation or funnels.prefix_key is not null)
    ) as is_testable,
    funnels.cacheable_tokens,
    funnels.cacheable_tokens >= funnels.min_tokens
    or is_caching(funnels.caching) as is_long_enough,
    least(funnels.head_tokens, funnels.cacheable_tokens) as head_tokens,
    funnels.sent_tokens,
    funnels.sent_5m_tokens,
    funnels.sent_30m_tokens,
    funnels.sent_1h_tokens,
    funnels.sent_12h_tokens,
    funnels.sent_24h_tokens,
    funnels.expected_tokens,
    if(
        is_caching(funnels.caching), least(funnels.predicted_tokens, funnels.cached_tokens), 0
    ) as predicted_read_tokens,
    greatest(funnels.predicted_tokens - funnels.held_tokens, 0) as failed_tokens,
    read_change(funnels, funnels.readable_5m_tokens) as change_5m_tokens,
    read_change(funnels, funnels.readable_30m_tokens) as change_30m_tokens,
    read_change(funnels, funnels.readable_1h_tokens) as change_1h_tokens,
    read_change(funnels, funnels.readable_12h_tokens) as change_12h_tokens,
    read_change(
        funnels,
        greatest(
            funnels.readable_5m_tokens,
            least(coalesce(funnels.readable_1h_tokens, 0), funnels.head_tokens)
        )
    ) as change_mixed_tokens,
    read_change(funnels, funnels.readable_kept_alive_tokens) as change_keepalive_tokens,
    -- Every entry is pinged to the end of the idle time, less the pings that a return makes moot.
    keepalive_pings() * funnels.cacheable_tokens - if(
        funnels.deepest.is_whole_entry,
        coalesce(funnels.sent_tokens, 0) * greatest(
            keepalive_pings() - floor(funnels.deepest.gap_seconds / keepalive_interval())::bigint, 0
        ),
        0
    ) as ping_tokens,
    -- For a miss: how far into the prompt each further condition held.
    if(funnels.is_miss, funnels.due_tokens, null) as due_tokens,
    if(funnels.is_miss, funnels.held_tokens, null) as held_tokens,
    if(funnels.is_miss, funnels.in_time_tokens, null) as in_time_tokens,
    if(funnels.is_miss, funnels.unchanged_tokens, null) as unchanged_tokens,
    if(funnels.is_miss, funnels.marked_tokens, null) as marked_tokens,
    if(funnels.is_miss, funnels.reachable_tokens, null) as reachable_tokens,
    if(funnels.is_miss, funnels.here_tokens, null) as here_tokens,
    if(funnels.is_miss, funnels.ready_tokens, null) as ready_tokens,
    if(funnels.is_miss, funnels.marker_tokens, null) as marker_tokens,
    if(funnels.is_miss, funnels.change_detail, null) as change_detail,
    case
        when not funnels.is_miss then null
        when funnels.deepest.break_cause is not null then funnels.deepest.break_cause
        when least(funnels.due_tokens, funnels.marker_tokens) < funnels.min_tokens
            and (funnels.caching = 'off' or funnels.due_tokens < funnels.min_tokens)
            then 'too_short'
        when funnels.caching = 'off' then 'not_enabled'
    end as whole_cause,
    case
        when not funnels.is_miss or funnels.has_blocks then null
        when funnels.is_failing then 'always_rewritten'
        else funnels.deepest.change_sign
    end as change_sign,
    coalesce(funnels.day_number, -1) as day_number
from batch_requests
left join funnels on batch_requests.request_key = funnels.request_key
left join senders as previous on funnels.deepest.previous_id = previous.call_id;
