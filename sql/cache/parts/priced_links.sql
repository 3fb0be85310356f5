-- The rows of `stored_reuse` or `stored_setbacks` in the window, with their rates. Writes are of
-- two classes: those at the model's default TTL, and those at its longer one.
create or replace macro priced_links(table_name) as table
    with selected as (
        select * replace (workload_name(workload) as workload, model_name(model) as model)
        from query_table(table_name)
        where is_selected(started_at, workload, provider, model)
    )

    select
        *,
        coalesce(cache_read_tokens, 0) as read_tokens,
        coalesce(cache_write_tokens, 0) - long_write_tokens as short_write_tokens,
        coalesce(write_1h_rate, write_12h_rate, write_rate, input_rate) as long_write_rate,
        coalesce(write_rate, input_rate) as short_write_rate
    from priced(selected);
