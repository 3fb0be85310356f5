-- The chosen rows of a table of sums or losses, renamed and with their rates. Writes are of two
-- classes: those at the model's long TTL, and the others.
create or replace macro priced_sums(table_name) as table
    with chosen as (
        select
            * exclude (priced_tokens) replace (
                workload_name(workload) as workload,
                team_name(workload, team) as team,
                model_name(model) as model
            ),
            first_at as started_at,
            priced_tokens as prompt_tokens,
            null::bigint as context_tokens
        from query_table(table_name) as sums
        where
            is_chosen(sums.workload, sums.provider, sums.model)
            and is_team_chosen(sums.workload, sums.team)
    )

    select
        * exclude (started_at, context_tokens) rename (prompt_tokens as priced_tokens),
        coalesce(write_1h_rate, write_12h_rate, write_rate, input_rate) as long_write_rate,
        coalesce(short_rate(provider, model, asked_ttl_seconds, input_rate, write_rate), input_rate)
            as short_write_rate
    from priced(chosen);
