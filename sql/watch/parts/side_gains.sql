-- One row per workload and side of a change: what caching gained there, and that figure's variance.
-- The gain is the share of the no-cache cost saved, or without prices the hit rate.
create or replace macro side_gains(hours) as table
    with pricing as (
        select
            workload,
            count(distinct is_after) filter (dollar_sums['samples'] > 0) = 2 as is_priced
        from query_table(hours)
        group by workload
    ),

    measured_hours as (
        select
            workload,
            is_after,
            day,
            hour,
            if(is_priced, dollar_sums, token_sums) as sums
        from query_table(hours)
        inner join pricing using (workload)
    ),

    clusters as (
        select
            workload,
            is_after,
            if(grouping(hour) = 0, 'hour', 'day') as unit,
            sum(sums['part']) as part,
            sum(sums['whole']) as whole
        from measured_hours
        group by grouping sets ((workload, is_after, hour), (workload, is_after, day))
    ),

    -- Requests of one hour or day are alike, so each of the three is tried as the unit of chance.
    units as (
        select
            workload,
            is_after,
            'request' as unit,
            sums
        from measured_hours

        union all

        select
            workload,
            is_after,
            unit,
            ratio_sums(part, whole) as sums
        from clusters
        group by workload, is_after, unit
    ),

    variances as (
        select
            workload,
            is_after,
            sum(sums['samples']) as samples,
            nullif(sum(sums['whole']), 0) as whole,
            sum(sums['part']) / whole as ratio,
            sum(sums['part_squares']) - 2 * ratio * sum(sums['products'])
            + ratio * ratio * sum(sums['whole_squares']) as squared_residuals,
            -- Few units understate the spread.
            greatest(squared_residuals, 0) / (whole * whole) * (1 + 4 / (samples - 1)) as variance
        from units
        group by workload, is_after, unit
    )

    select
        workload,
        is_after,
        max(ratio) as gain,
        max(variance) filter (samples >= 3) as gain_variance
    from variances
    group by workload, is_after;
