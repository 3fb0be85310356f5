-- Every token of a prompt is in one piece: a part that was sent before, then `new` up to where the
-- last marker belongs, then `tail`. Rows are summed at the edges of the pieces, and cut afterwards.
create macro sums_to(edge, read_to, long_to, written_to) as {
    'tokens': sum(edge),
    'read_tokens': sum(least(edge, read_to)),
    'long_tokens': sum(least(edge, long_to)),
    'written_tokens': sum(least(edge, written_to))
};

create macro edge_sums(sent_from, sent_to, new_to, tail_to, read_to, long_to, written_to) as [
    sums_to(sent_from::double, read_to, long_to, written_to),
    sums_to(sent_to::double, read_to, long_to, written_to),
    sums_to(new_to::double, read_to, long_to, written_to),
    sums_to(tail_to::double, read_to, long_to, written_to)
];

create macro in_pieces(table_name) as table
    with cut as (
        select
            sums.*,
            states.* exclude (state_key),
            pieces.place,
            pieces.place = 1 as is_repeat,
            sums.edges[pieces.place] as below,
            sums.edges[pieces.place + 1] as above
        from query_table(table_name) as sums
        inner join link_states as states using (state_key)
        cross join range(1, 4) as pieces (place)
        where if(pieces.place = 1, states.part is not null, sums.is_link)
    )

    select
        * replace (
            [part, 'new', 'tail'][place] as part,
            is_link and is_repeat as is_link,
            if(is_repeat, to_seconds, null) as to_seconds,
            if(is_repeat, clear_gap_seconds, null) as clear_gap_seconds,
            -- Only a cache that fills itself reads in steps.
            case
                when not is_repeat or shortfall_tokens = 0 then 0
                else if(caching = 'automatic', shortfall_tokens, max_step_tokens())
            end as shortfall_tokens
        ),
        route_change is not null as is_rerouted,
        factor_names(route_change, has_new_version, has_new_key, preceded_by) as factors,
        above.tokens as end_tokens,
        above.tokens - below.tokens as tokens,
        above.read_tokens - below.read_tokens as read_tokens,
        above.long_tokens - above.read_tokens - below.long_tokens + below.read_tokens
            as long_write_tokens,
        above.written_tokens - above.long_tokens - below.written_tokens + below.long_tokens
            as short_write_tokens
    from cut;
