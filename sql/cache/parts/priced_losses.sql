-- One row per request and cause, with what the lost tokens cost beyond their read price.
create or replace view priced_losses as
with losses as (
    select
        * rename (first_at as started_at),
        gap_ms / 1000 as gap_seconds,
        clear_gap_ms / 1000 as clear_gap_seconds,
        route_change is not null as is_rerouted,
        factor_names(route_change, has_new_version, has_new_key, preceded_by) as factors,
        -- Past the read come the long-lived writes, then the short-lived ones, then plain input.
        least(greatest(long_write_tokens - skipped_tokens, 0), lost_tokens) as long_tokens,
        least(greatest(long_write_tokens + short_write_tokens - skipped_tokens, 0), lost_tokens)
            as written_tokens,
        lost_tokens * (input_rate - read_rate)
        + long_tokens * (long_write_rate - input_rate)
        + (written_tokens - long_tokens) * (short_write_rate - input_rate) as lost_usd
    from priced_sums(stored_losses)
    where is_in_window(first_at)
)

select *
from with_causes(losses)
where cause is not null;
