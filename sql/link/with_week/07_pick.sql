-- Picks among the candidates. A prompt is cut into parts where a candidate ends. Each part takes
-- the best candidate that covers it, and the gap of the best one with no fault.
create table choices as
with found as not materialized (
    select * from judged
    where is_plausible and tokens > 0
    union all by name
    select * from older_entries
),

offered as materialized (
    select
        request_key,
        previous_key,
        use_key,
        kind,
        depth,
        part,
        tokens,
        read_tokens,
        caching,
        gap_ms,
        ttl_seconds,
        change_detail,
        body_change is null and break_cause is null and marker_fault is distinct from 'growing_message'
        and gap_ms is not null as is_sent,
        has_blocks,
        is_conversation,
        marker_fault,
        route_change,
        break_cause,
        is_too_short,
        is_estimate,
        is_continuation,
        is_renewal,
        growth_tokens,
        has_new_version,
        has_new_key,
        coalesce(is_concurrent, false) as is_concurrent,
        coalesce(is_guess, false) as is_guess,
        has_shrunk and body_change is null and stated_change is null as has_shrunk,
        stated_change is not null and body_change is null as is_stated,
        is_body and (depth > 0 or is_comparable) as is_from_body
    from found
),

-- Older entries and other faults have made new runs of blocks.
runs as (
    select *
    from offered
    where depth > 0
    qualify
        depth = max(depth) over (
            partition by request_key, kind, previous_key, marker_fault, is_concurrent, part
        )
        -- The lack of a marker matters only where a shared prefix ends.
        and (
            marker_fault is distinct from 'after_varying_content'
            or depth = max(depth) over (partition by request_key, kind, previous_key)
        )
        -- A match but for a detail counts only where it reaches further than an exact one.
        and (
            kind = 'block'
            or depth > max(
                if(kind = 'block' and gap_ms <= ttl_seconds * 1000 and not is_concurrent, depth, 0)
            ) over (partition by request_key)
        )
),

-- A read near an estimated size is that block, and shows its true size to all who send it.
measured as (
    select
        *,
        if(kind = 'block' and marker_fault is null, abs(tokens - read_tokens), null) as distance,
        distance = min(distance) over (partition by request_key)
        and read_tokens between tokens / size_estimate_factor() and tokens * size_estimate_factor()
            as is_read
    from runs
),

resized as (
    select
        * exclude (distance, is_read) replace (
            case
                when not is_estimate then tokens
                when is_read then read_tokens
                else coalesce(quantile_disc(read_tokens, 0.5) filter (is_read) over same_block, tokens)
            end as tokens
        )
    from measured
    window
        same_block as (partition by use_key),
        just_before as (
            partition by request_key order by measured.tokens
            range between rounding_tokens() preceding and current row
        )
    -- A few tokens past a marker are not worth another.
    qualify marker_fault is null or not bool_or(marker_fault is null) over just_before

    union all

    select * from offered
    where depth = 0
)

select
    *,
    (change_detail is not null)::integer + (marker_fault is not null)::integer
    + (route_change is not null)::integer + is_concurrent::integer
    + (break_cause is not null)::integer as faults,
    -- Least is best: in time, then a single fix from a read, then recent, faultless and well known.
    -- A marker is blamed late, since mending a longer prefix also brings back the shorter, and
    -- timing last, since a response that had begun shows it not to be the obstacle.
    if(
        gap_ms <= ttl_seconds * 1000,
        (is_concurrent::bigint << 48) + (greatest(faults, 1)::bigint << 45)
        + ((marker_fault is not null)::bigint << 44),
        1::bigint << 50
    )
    + (coalesce(gap_ms, 1 << 30) << 10) + (faults << 5) - enum_code(kind) as demerit
from resized;

create table parts as
with edges as (
    select
        request_key,
        tokens as to_tokens,
        bool_or(is_too_short) as is_too_short
    from choices
    group by all
),

covered as (
    select
        edges.request_key,
        edges.to_tokens,
        -- Between equals, the shortest has the TTL that this part was written with.
        arg_min(choices.rowid, (choices.demerit::hugeint << 32) + choices.tokens)
        filter (choices.tokens >= edges.to_tokens) as choice_id,
        min(choices.gap_ms) filter (choices.tokens >= edges.to_tokens and choices.faults = 0)
            as clear_gap_ms,
        bool_or(choices.tokens >= edges.to_tokens and choices.part = 'head') as is_head,
        coalesce(
            max(choices.tokens) filter (choices.tokens < edges.to_tokens and not choices.is_too_short),
            0
        ) as from_tokens,
        max(choices.tokens) as link_tokens,
        -- No policy changes a request that came back at once and read all that it repeats.
        max(choices.tokens) filter (
            choices.faults = 0 and choices.gap_ms <= shortest_ttl_seconds() * 1000
        ) = link_tokens
        and any_value(choices.read_tokens) + rounding_tokens() > link_tokens as is_whole
    from edges
    inner join choices using (request_key)
    group by edges.request_key, edges.to_tokens, edges.is_too_short
    -- A head that is too short to be cached alone shares the fate of what follows it.
    having edges.to_tokens = link_tokens or not (edges.is_too_short or is_whole is true)
),

merged as (
    select
        choice_id,
        clear_gap_ms,
        is_head,
        link_tokens,
        min(if(is_whole, 0, from_tokens)) as from_tokens,
        max(to_tokens) as to_tokens
    from covered
    group by all
)

select
    choices.* exclude (use_key, has_blocks, tokens, part, demerit, depth, is_estimate),
    merged.* exclude (choice_id, is_head),
    if(merged.is_head, 'head'::prompt_part, choices.part) as part,
    merged.to_tokens = merged.link_tokens as is_link
from merged
inner join choices on merged.choice_id = choices.rowid;
