-- The chosen rows of a table of links or parts, renamed, each with a name for the prefix that it belongs to.
-- A conversation's growing history is one prefix, named after its first message or its session.
create or replace macro named_links(table_name) as table
    with chosen as (
        select
            * replace (workload_name(workload) as workload, model_name(model) as model),
            request_key - keys_back as previous_key,
            gap_ms / 1000 as gap_seconds,
            'session:' || session_id || coalesce('/' || agent_id, '') as session_name,
            'head:' || lower(hex(prompt.block_hashes[prompt.head_blocks] >> 16)) as head_name,
            'prompt:'
            || lower(hex(coalesce(prompt.block_hashes[prompt.head_blocks + 1], prompt.block_hashes[-1]) >> 16))
                as history_name,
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
                when has_blocks then if(prompt.marks[-1] <= prompt.head_blocks, head_name, history_name)
                when prefix_id is not null then prefix_id
                when is_conversation then session_name
                when kind is not null then part_name
                when caching = 'on' then 'size:' || cacheable_tokens
            end as longest_name
        from with_sizes(table_name) as links
        inner join (select distinct * from link_states) as states using (state_key)
        where is_selected(started_at, workload, provider, model) and is_team_chosen(workload, team)
    )

    select * from with_previous_id(chosen);
