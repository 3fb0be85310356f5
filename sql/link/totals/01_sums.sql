-- Sums the stored links of a batch, so that what-ifs and the cache model never read requests.
-- What-ifs need sizes and fine gaps, and learning needs folds, so each gets its own rows.
create macro sums_to(edge, read_to, long_to, written_to) as {
    'tokens': sum(edge),
    'read_tokens': sum(least(edge, read_to)),
    'long_tokens': sum(least(edge, long_to)),
    'written_tokens': sum(least(edge, written_to))
};

create view link_sums as
with sized as not materialized (
    select * from with_sizes(linked_parts)
),

banded as (
    select
        *,
        started_at::date as utc_day,
        price_band(started_at, size_tokens) as price_band,
        agent_id is not null as is_subagent,
        markers_sent > 0 as has_markers,
        marker_ttl_seconds as asked_ttl_seconds,
        coalesce(deployment, region, upstream) is not null as has_place,
        prefix_tokens is not null as has_stated_size,
        prefix_id is not null or has_blocks as is_named,
        hash(coalesce(session_id, request_id)) % backtest_folds() as fold,
        gap_band(gap_ms) as to_seconds,
        gap_band(clear_gap_ms) as clear_seconds,
        life_band(gap_ms) as life_band,
        size_band(to_tokens) as end_band,
        size_band(read_tokens + link_unread_tokens) as link_band,
        size_band(cacheable_tokens) as cacheable_band,
        -- Only a part that may be too short depends on the gap of the request's link.
        if(end_band < list_max(size_edges()), gap_band(link_gap_ms), null) as link_gap_seconds,
        shortfall_band(coalesce(link_unread_tokens, 0)) as shortfall_tokens,
        coalesce(cache_read_tokens, 0) as read_to,
        read_to + coalesce(write_1h_tokens + write_12h_tokens, 0) as long_to,
        read_to + coalesce(cache_write_tokens, 0) as written_to,
        (to_tokens - from_tokens)::double as part_tokens,
        (cacheable_tokens - to_tokens)::double as new_tokens
    from with_write_ttls(sized)
    where is_in_cut(started_at)
),

grouped as (
    select
        utc_day,
        workload,
        team,
        provider,
        model,
        geo,
        tier,
        preceded_by,
        state_key,
        caching,
        is_conversation,
        kind,
        evidence,
        part,
        is_sent,
        ttl_seconds,
        is_link,
        clear_seconds,
        shortfall_tokens,
        price_band,
        layer,
        format,
        gateway,
        is_subagent,
        has_markers,
        asked_ttl_seconds,
        has_place,
        has_stated_size,
        end_band,
        link_band,
        cacheable_band,
        link_gap_seconds,
        fold,
        is_named,
        coalesce(to_seconds, life_band) as to_seconds,
        min(started_at) as first_at,
        max(started_at) as last_at,
        min(size_tokens) as priced_tokens,
        count(*) as requests,
        count(*) filter ((read_to - from_tokens) * 2 >= part_tokens) as hits,
        sum(part_tokens * gap_ms) / 1000 as token_seconds,
        sum(read_tokens + link_unread_tokens) as link_tokens,
        sum(to_tokens::bigint * (gap_ms // (ping_seconds() * 1000))) as token_pings,
        [sum(part_tokens * part_tokens), sum(new_tokens * new_tokens), 0] as squares,
        [
            sums_to(from_tokens, read_to, long_to, written_to),
            sums_to(to_tokens, read_to, long_to, written_to),
            sums_to(cacheable_tokens, read_to, long_to, written_to),
            sums_to(prompt_tokens, read_to, long_to, written_to)
        ] as edges
    from banded
    group by
        utc_day, price_band, workload, team, provider, model, geo, tier, preceded_by, state_key,
        caching, is_conversation, kind, evidence, part, is_sent, ttl_seconds, is_link,
        clear_seconds, shortfall_tokens,
        grouping sets (
            (
                layer, format, gateway, is_subagent, has_markers, asked_ttl_seconds, has_place,
                has_stated_size, banded.to_seconds, end_band, link_band, cacheable_band,
                link_gap_seconds
            ),
            (fold, is_named, life_band)
        )
),

-- Every token of a prompt is in one part: those sent before, then `new`, then `tail`.
cut as (
    select
        grouped.*,
        states.* exclude (state_key),
        pieces.place,
        pieces.place = 1 as is_repeat,
        grouped.edges[pieces.place] as below,
        grouped.edges[pieces.place + 1] as above
    from grouped
    inner join link_states as states using (state_key)
    cross join range(1, 4) as pieces (place)
    where if(pieces.place = 1, grouped.part is not null, grouped.is_link)
)

select
    * exclude (
        state_key, edges, below, above, place, is_repeat, cacheable_band, squares, clear_seconds,
        route_change, has_new_version, has_new_key, preceded_by, first_at, last_at, priced_tokens,
        requests, hits, token_seconds, link_tokens, token_pings, kind
    ) replace (
        [part, 'new', 'tail'][place] as part,
        is_link and is_repeat as is_link,
        is_guess is true as is_guess,
        is_concurrent is true as is_concurrent,
        is_too_short is true as is_too_short,
        if(is_repeat, to_seconds, null) as to_seconds,
        if(is_repeat, end_band, cacheable_band) as end_band,
        -- Only a cache that fills itself reads in steps.
        case
            when not is_repeat or shortfall_tokens = 0 then 0
            else if(caching = 'automatic', shortfall_tokens, max_step_tokens())
        end as shortfall_tokens,
        if(is_repeat, link_gap_seconds, null) as link_gap_seconds
    ),
    kind = 'size' as is_linked_by_read,
    route_change is not null as is_rerouted,
    factor_names(route_change, has_new_version, has_new_key, preceded_by) as factors,
    case
        when not is_repeat then null
        when coalesce(change_detail, marker_fault, route_change, break_cause) is not null
            then clear_seconds
        else if(is_concurrent, clear_seconds, cut.to_seconds)
    end as clear_gap_seconds,
    min(first_at) as first_at,
    max(last_at) filter (fold is null) as last_at,
    min(priced_tokens) as priced_tokens,
    sum(requests)::bigint as requests,
    sum(hits)::bigint as hits,
    sum(token_seconds) filter (fold is null and is_repeat) as token_seconds,
    sum(token_pings) filter (fold is null and is_repeat)::double as token_pings,
    sum(squares[place]) filter (fold is not null)::float as squared_tokens,
    coalesce(sum(link_tokens) filter (fold is null), 0)::bigint as link_tokens,
    sum(above.tokens) filter (fold is null)::bigint as end_tokens,
    sum(above.tokens - below.tokens)::bigint as tokens,
    sum(above.read_tokens - below.read_tokens)::bigint as read_tokens,
    sum(above.long_tokens - above.read_tokens - below.long_tokens + below.read_tokens)::bigint
        as long_write_tokens,
    sum(above.written_tokens - above.long_tokens - below.written_tokens + below.long_tokens)::bigint
        as short_write_tokens
from cut
group by all;
