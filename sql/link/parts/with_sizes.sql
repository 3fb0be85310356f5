-- Every row of a table of stored links, with its sizes spelled out.
create or replace macro with_sizes(table_name) as table
    select
        *,
        coalesce(context_tokens, prompt_tokens) as size_tokens,
        least(coalesce(cache_read_tokens, 0), size_tokens) as read_tokens,
        coalesce(read_tokens + unread_tokens, 0) as to_tokens,
        coalesce(
            extra_tokens + least(read_tokens + nullif(cache_write_tokens, 0), size_tokens),
            0
        ) as cacheable_tokens
    from query_table(table_name);
