-- The chosen rows of a table of links or parts, renamed, with names for their prefixes.
create or replace macro named_links(table_name) as table
    -- Grouping tells DuckDB that keys are unique, so it drops the join where the id is not asked
    -- for.
    with ids as (
        select
            request_key as previous_key,
            any_value(request_id) as previous_request_id
        from request_ids
        group by request_key
    ),

    chosen as (
        select
            * replace (workload_name(workload) as workload, model_name(model) as model),
            link_words()['cachings'][caching_code + 1] as caching,
            link_words()['kinds'][kind_code + 1] as kind,
            link_words()['evidences'][evidence_code + 1] as evidence,
            link_words()['parts'][part_code + 1] as part,
            request_key - keys_back as previous_key,
            gap_ms / 1000 as gap_seconds,
            'session:' || session_id || coalesce('/' || agent_id, '') as session_name,
            case
                when kind in ('block', 'loose') then if(part = 'head', head_name, history_name)
                when kind = 'key' then prefix_id
                when kind = 'turn' then session_name
                when kind = 'assumed' then 'assumed'
                when part = 'conversation' then 'unnamed conversations'
                when kind is not null then 'size:' || to_tokens
            end as part_name,
            case
                when caching = 'untimed' then prefix_id
                when has_blocks then if(marks_only_head, head_name, history_name)
                when prefix_id is not null then prefix_id
                when is_conversation then session_name
                when kind is not null then part_name
                when caching = 'on' then 'size:' || cacheable_tokens
            end as longest_name
        from with_sizes(table_name)
        where is_selected(started_at, workload, provider, model) and is_team_chosen(workload, team)
    )

    select *
    from chosen
    left join ids using (previous_key);
