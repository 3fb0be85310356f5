-- Sums the stored links of a batch, so that what-ifs and the cache model never read requests.
-- Every token of a prompt is in one part: those sent before, then `new`, then `tail`.
create macro split_at(edge, read_to, long_to, written_to) as {
    'tokens': sum(edge),
    'read_tokens': sum(least(edge, read_to)),
    'long_tokens': sum(least(edge, long_to)),
    'written_tokens': sum(least(edge, written_to))
};

create table part_sums as
with banded as (
    select
        *,
        coalesce(cache_read_tokens, 0) as read_to,
        read_to + coalesce(write_1h_tokens + write_12h_tokens, 0) as long_to,
        read_to + coalesce(cache_write_tokens, 0) as written_to
    from with_write_ttls(linked_parts)
    where is_in_cut(started_at)
),

grouped as (
    select
        started_at::date as utc_day,
        price_band(started_at, size_tokens) as price_band,
        workload,
        team,
        provider,
        model,
        geo,
        tier,
        layer,
        format,
        gateway,
        agent_id is not null as is_subagent,
        markers_sent > 0 as has_markers,
        marker_ttl_seconds as asked_ttl_seconds,
        coalesce(deployment, region, upstream) is not null as has_place,
        prefix_tokens is not null as has_stated_size,
        caching,
        is_conversation,
        -- A request with no name of any kind is linked by its own read, and can test nothing.
        is_conversation or prefix_id is not null or has_blocks as is_named,
        hash(coalesce(session_id, request_id)) % backtest_folds() as fold,
        is_link,
        kind = 'size' as is_linked_by_read,
        evidence,
        is_guess,
        part,
        ttl_seconds,
        change_detail,
        marker_fault,
        route_change,
        is_concurrent,
        break_cause,
        is_too_short,
        sign,
        has_new_version,
        has_new_key,
        preceded_by,
        gap_band(gap_ms) as to_seconds,
        gap_band(clear_gap_ms) as clear_seconds,
        gap_band(link_gap_ms) as link_seconds,
        size_band(to_tokens) as end_band,
        size_band(link_tokens) as link_band,
        size_band(cacheable_tokens) as cacheable_band,
        shortfall_band(coalesce(link_unread_tokens, 0), caching) as shortfall_tokens,
        min(started_at) as first_at,
        max(started_at) as last_at,
        min(size_tokens) as priced_tokens,
        count(*) as requests,
        count(*) filter ((read_to - from_tokens) * 2 >= to_tokens - from_tokens) as hits,
        sum((to_tokens - from_tokens) * (gap_ms / 1000)) as token_seconds,
        sum(link_tokens) as link_tokens,
        sum((to_tokens - from_tokens)::double * (to_tokens - from_tokens)) as part_squares,
        sum((cacheable_tokens - to_tokens)::double * (cacheable_tokens - to_tokens)) as new_squares,
        [
            split_at(from_tokens, read_to, long_to, written_to),
            split_at(to_tokens, read_to, long_to, written_to),
            split_at(cacheable_tokens, read_to, long_to, written_to),
            split_at(prompt_tokens, read_to, long_to, written_to)
        ] as edges
    from banded
    group by all
),

cut as (
    select
        grouped.*,
        pieces.place,
        grouped.edges[pieces.place] as below,
        grouped.edges[pieces.place + 1] as above,
        pieces.place = 1 as is_repeat
    from grouped
    cross join range(1, 4) as pieces (place)
    where if(pieces.place = 1, grouped.part is not null, grouped.is_link)
)

select
    * exclude (
        edges, below, above, place, is_repeat, cacheable_band, part_squares, new_squares,
        clear_seconds, route_change, has_new_version, has_new_key, preceded_by
    ) replace (
        [part, 'new', 'tail'][place] as part,
        is_link and is_repeat as is_link,
        coalesce(is_guess, false) as is_guess,
        coalesce(is_concurrent, false) as is_concurrent,
        coalesce(is_too_short, false) as is_too_short,
        if(is_repeat, to_seconds, null) as to_seconds,
        if(is_repeat, token_seconds, null) as token_seconds,
        if(is_repeat, end_band, cacheable_band) as end_band,
        if(is_repeat, shortfall_tokens, 0) as shortfall_tokens,
        -- Only a part that may be too short depends on the gap of the request's link.
        if(is_repeat and end_band < size_edges()[-1], link_seconds, null) as link_seconds
    ),
    route_change is not null as is_rerouted,
    factor_names(route_change, has_new_version, has_new_key, preceded_by) as factors,
    case
        when not is_repeat then null
        when coalesce(change_detail, marker_fault, route_change, break_cause) is not null or is_concurrent
            then clear_seconds
        else to_seconds
    end as clear_gap_seconds,
    [part_squares, new_squares, 0][place] as squared_tokens,
    above.tokens as end_tokens,
    above.tokens - below.tokens as tokens,
    above.read_tokens - below.read_tokens as read_tokens,
    above.long_tokens - below.long_tokens - read_tokens as long_write_tokens,
    above.written_tokens - below.written_tokens - read_tokens - long_write_tokens
        as short_write_tokens
from cut;

-- What-ifs need sizes and fine gaps,
create view link_sums as
select
    * exclude (
        fold, is_named, is_linked_by_read, first_at, last_at, priced_tokens, requests, hits,
        token_seconds, link_tokens, squared_tokens, end_tokens, tokens, read_tokens,
        long_write_tokens, short_write_tokens
    ),
    min(first_at) as first_at,
    max(last_at) as last_at,
    min(priced_tokens) as priced_tokens,
    sum(token_seconds) as token_seconds,
    sum(columns([
        'requests', 'link_tokens', 'end_tokens', 'tokens', 'read_tokens', 'long_write_tokens',
        'short_write_tokens'
    ]))::bigint
from part_sums
group by all;

-- and learning needs folds, and only the requests that used a cache.
create view trial_sums as
select
    utc_day,
    price_band,
    workload,
    team,
    provider,
    model,
    geo,
    tier,
    caching,
    is_named,
    fold,
    is_link,
    is_linked_by_read or evidence = 'none' as is_first_sight,
    part,
    ttl_seconds,
    change_detail is not null as is_changed,
    marker_fault is not null as is_unmarked,
    is_rerouted,
    is_concurrent,
    break_cause is not null as is_broken,
    is_too_short,
    -- Nothing but time and route stood in its way, and it was not found by its own read.
    evidence in ('body', 'key', 'session')
    and not (is_linked_by_read or is_changed or is_unmarked or is_concurrent or is_broken)
    and not is_too_short
    and coalesce(sign = 'fell_back', true) as is_fair,
    factors,
    shortfall_tokens,
    band_end(to_seconds, lifetime_edges()) as to_seconds,
    band_end(clear_gap_seconds, lifetime_edges()) as clear_gap_seconds,
    min(first_at) as first_at,
    min(priced_tokens) as priced_tokens,
    sum(squared_tokens) as squared_tokens,
    sum(columns([
        'requests', 'hits', 'tokens', 'read_tokens', 'long_write_tokens', 'short_write_tokens'
    ]))::bigint
from part_sums
where caching in ('on', 'automatic')
group by all;
