-- The chosen rows of a table of losses that have a cause, with what the lost tokens cost beyond
-- their read price.
create or replace macro with_lost_usd(table_name) as table
    with losses as (
        select
            * rename (first_at as started_at),
            gap_ms / 1000 as gap_seconds,
            clear_gap_ms / 1000 as clear_gap_seconds,
            route_change is not null as is_rerouted,
            lost_tokens * (input_rate - read_rate)
            + long_tokens * (long_write_rate - input_rate)
            + (written_tokens - long_tokens) * (short_write_rate - input_rate) as lost_usd
        from priced_sums(table_name)
        inner join link_states using (state_key)
    )

    select *
    from with_causes(losses)
    where cause is not null;
