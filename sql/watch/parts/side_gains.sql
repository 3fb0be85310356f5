-- One row per workload and side of a change: what caching gained there, and that figure's variance.
-- The gain is the share of the no-cache cost saved, or without prices the hit rate.
create or replace macro side_gains(hours) as table
    with measured as (
        select
            *,
            count(distinct is_after) filter (plain_usd > 0) over (partition by workload) = 2
                as is_priced,
            if(is_priced, saved_usd, read_tokens) as part,
            if(is_priced, plain_usd, tokens) as whole
        from query_table(hours)
    ),

    -- Requests of one hour or day are alike, so both are tried as the unit of chance.
    units as (
        select
            workload,
            is_after,
            grouping(hour) as unit,
            sum(part) as unit_part,
            sum(whole) as unit_whole,
            sum(unit_part) over side / sum(unit_whole) over side as gain
        from measured
        where whole > 0
        group by grouping sets ((workload, is_after, hour), (workload, is_after, day))
        window side as (partition by workload, is_after, grouping(hour))
    )

    select distinct on (workload, is_after)
        workload,
        is_after,
        any_value(gain) as gain,
        -- Few units understate the spread.
        if(count(*) < 3, 0, 1 + 4 / (count(*) - 1))
        * sum(pow(unit_part - gain * unit_whole, 2)) / pow(sum(unit_whole), 2) as gain_variance
    from units
    group by workload, is_after, unit
    order by workload asc, is_after asc, gain_variance desc;
