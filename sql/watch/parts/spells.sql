-- One row per spell in a table of `series`, `hour` and `evidence`: its first hour, its last if it
-- has ended, and the first of the next spell. Evidence is positive for a spell and negative against
-- it, and a spell begins or ends once the evidence that way has added up to 1. Given how much a
-- `healthy` hour speaks against it, a steep spell ends sooner: as many hours as proved it will do.
create or replace macro spells(hours) as table
    -- Hours in a row that point the same way make one step.
    with steps as (
        select
            series,
            hour,
            struct_pack(
                hours := [hour, lead(hour) over in_order],
                total := sum(evidence) over in_order,
                healthy := sum(healthy) over in_order,
                flips := []::timestamp[][],
                need := 1::double
            ) as step,
            min(hour) over in_order as first_hour
        from query_table(hours)
        where evidence is not null
        window in_order as (partition by series order by hour)
        qualify (evidence > 0) is distinct from lead(evidence > 0) over in_order
    ),

    walks as (
        select
            series,
            list(step order by hour) as all_steps,
            struct_update(
                any_value(step), hours := [null, min(first_hour)], total := 0e0, healthy := 0e0
            ) as at_first
        from steps
        group by series
    ),

    -- `held` is the step with the lowest total since the last spell, or the highest in this one.
    -- Each flip is the pair of hours between which a spell began or ended.
    walked as (
        select
            series,
            list_reduce(all_steps, lambda held, one: case  -- noqa: PRS
                when (one.total > held.total) = (len(held.flips) % 2 = 1)
                    then struct_update(one, flips := held.flips, need := held.need)
                when abs(one.total - held.total) < held.need then held
                else struct_update(one, flips := held.flips || [held.hours], need := if(
                    one.total > held.total,
                    least((one.healthy - held.healthy) / (one.total - held.total), 1),
                    1
                ))
            end, at_first).flips as flips
        from walks
    )

    select
        series,
        flips[place][2] as first_hour,
        flips[place + 1][1] as last_hour,
        flips[place + 2][2] as next_hour
    from walked
    cross join unnest(generate_series(1, len(flips), 2)) as places (place);
