-- Every row of a table of requests, with names for its prefixes in place of the prompt's hashes.
-- A head keeps its name when a timestamp in it changes, and a growing history is named after its
-- first message.
create or replace macro without_prompt(table_name) as table
    select
        * exclude (prompt),
        prompt is not null as has_blocks,
        prompt.marks[-1] <= prompt.head_blocks as marks_only_head,
        'head:' || lower(hex(prompt.stable_hash >> 16)) as head_name,
        'prompt:' || lower(hex(
            coalesce(prompt.block_hashes[prompt.head_blocks + 1], prompt.block_hashes[-1]) >> 16
        )) as history_name
    from query_table(table_name);
