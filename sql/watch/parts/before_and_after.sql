-- One row per workload: its traffic before a moment in UTC against its traffic from then on.
--
-- The verdict goes by the share of the no-cache cost that caching saved, so that neither a cheaper
-- model nor a higher hit rate bought with dearer writes passes for a gain.
create or replace macro before_and_after(changed_at) as table
    with hours as materialized (
        select
            workload,
            started_at >= changed_at as is_after,
            day,
            date_trunc('hour', started_at) as hour,
            count(*) as calls,
            count(cache_read_tokens) as known_calls,
            sum(prompt_tokens) filter (cache_read_tokens is not null) as tokens,
            sum(cache_read_tokens) as read_tokens,
            sum(pow(cache_read_tokens, 2) / nullif(prompt_tokens, 0)) as read_squares,
            sum(prompt_tokens) filter (input_usd is not null) as priced_tokens,
            sum(no_cache_input_usd) filter (costs.saved_usd is not null) as plain_usd,
            sum(columns('^(input|no_cache_input|saved)_usd$')),
            max(abs(epoch(started_at - changed_at))) / 86400 as reach_days
        from costs
        where started_at is not null
        group by all
    ),

    causes as (
        select distinct on (workload, is_after)
            workload,
            started_at >= changed_at as is_after,
            cause,
            sum(lost_usd) as cause_usd,
            sum(cause_usd) over (partition by workload, is_after) as missed_usd
        from misses
        group by workload, is_after, cause
        order by workload asc, is_after asc, cause_usd desc, sum(lost_tokens) desc
    ),

    totals as (
        select
            workload,
            is_after,
            sum(calls)::bigint as requests,
            -- Each side runs between the change and the far end of the data, for every workload.
            max(max(reach_days)) over (partition by is_after) as days,
            sum(read_tokens) / nullif(sum(tokens), 0) as hit_rate,
            sum(input_usd) / nullif(sum(priced_tokens), 0) * 1e6 as usd_per_mtok,
            sum(known_calls) as known,
            sum(no_cache_input_usd) / nullif(sum(priced_tokens), 0) as plain_rate,
            sum(plain_usd) as side_plain_usd,
            -- What single requests vary by, which is all there is to go by within an hour or two.
            (sum(read_squares) / sum(tokens) - hit_rate * hit_rate) / known as least_variance
        from hours
        group by workload, is_after
    ),

    sides as materialized (
        select
            *,
            coalesce(missed_usd, 0 * side_plain_usd) as lost_usd,
            lost_usd / greatest(days, 1) as lost_usd_per_day,
            greatest(gain_variance, least_variance) as variance
        from totals
        left join side_gains(hours) using (workload, is_after)
        left join causes using (workload, is_after)
    ),

    compared as (
        select
            workload,
            coalesce(max(requests) filter (not is_after), 0) as before_requests,
            coalesce(max(requests) filter (is_after), 0) as after_requests,
            max(columns('^(days|hit_rate|usd_per_mtok|lost_.*|cause.*)$'))
            filter (not is_after) as "before_\1",  -- noqa: RF05
            max(columns('^(days|hit_rate|usd_per_mtok|lost_.*|cause.*)$'))
            filter (is_after) as "after_\1",  -- noqa: RF05
            if(count(plain_rate) = 2, max(plain_rate) / min(plain_rate) - 1 > same_gain(), null)
                as has_other_prices,
            sum(if(is_after, gain, -gain)) as change,
            gain_deviations() * sqrt(sum(variance)) as margin,
            if(count(side_plain_usd) = 2, arg_max(side_plain_usd, is_after), null) as later_usd,
            case
                when count(*) < 2 then 'too_few_requests'
                when count(hit_rate) < 2 then 'unknown'
                when min(known) < few_requests() then 'too_few_requests'
                when change > greatest(margin, least_gain()) then 'better'
                when -change > greatest(margin, least_gain()) then 'worse'
                when abs(change) + margin <= same_gain() then 'no_change'
                else 'unclear'
            end as verdict
        from sides
        group by workload
    )

    select
        workload,
        verdict,
        if(verdict = 'too_few_requests', null, change * later_usd) as saving_usd,
        if(saving_usd is null, null, margin * later_usd) as margin_usd,
        -- Hours are no basis for a month.
        if(after_days >= 0.9, saving_usd * 30 / after_days, null) as saving_30d_usd,
        * exclude (workload, verdict, change, margin, later_usd)
    from compared
    order by verdict in ('better', 'worse') desc, abs(saving_usd) desc nulls last, workload asc;
