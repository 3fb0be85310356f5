-- Why a part could not be read from a cache that keeps it for `life_seconds`. Null if it could.
-- Expiry and faults are judged on the last sender with the fewest faults, so a cause whose fix
-- alone would have restored the read wins. Where no single fix would, the first that fits does.
create or replace macro ruled_cause(
    caching,
    gap_seconds,
    clear_gap_seconds,
    life_seconds,
    break_cause,
    is_too_short,
    change_detail,
    marker_fault,
    route_change,
    is_concurrent
) as
case
    when break_cause is not null and coalesce(clear_gap_seconds > life_seconds, true)
        then break_cause::varchar
    when is_too_short then 'too_short'
    when caching = 'off' then if(marker_fault is null, 'not_enabled', 'breakpoint')
    when clear_gap_seconds <= life_seconds then null
    when gap_seconds > life_seconds then 'expired'
    when change_detail is not null then 'prefix_changed'
    when marker_fault is not null then 'breakpoint'
    when route_change is not null then 'rerouted'
    when is_concurrent then 'concurrent'
end;
