-- One row per workload: its traffic before a moment in UTC against its traffic from then on.
--
-- The verdict goes by the share of the no-cache cost that caching saved, so that neither a cheaper
-- model nor a higher hit rate bought with dearer writes passes for a gain. Without prices it goes
-- by the hit rate.
create or replace macro before_and_after(changed_at) as table
    with calls as (
        select
            *,
            started_at >= changed_at as is_after,
            date_trunc('hour', started_at) as hour,
            if(cache_read_tokens is null, null, prompt_tokens)::double as known_tokens,
            if(saved_usd is null, null, no_cache_input_usd) as plain_usd
        from costs
        where started_at is not null
    ),

    hours as materialized (
        select
            workload,
            is_after,
            day,
            hour,
            count(*) as requests,
            count(known_tokens) as known_requests,
            sum(known_tokens) as tokens,
            sum(cache_read_tokens)::double as read_tokens,
            sum(prompt_tokens) filter (input_usd is not null) as priced_tokens,
            sum(input_usd) as paid_usd,
            sum(no_cache_input_usd) as all_plain_usd,
            ratio_sums(saved_usd, plain_usd) as dollar_sums,
            ratio_sums(cache_read_tokens, known_tokens) as token_sums,
            min(started_at) as first_at,
            max(started_at) as last_at
        from calls
        group by workload, is_after, day, hour
    ),

    causes as (
        select
            workload,
            started_at >= changed_at as is_after,
            cause,
            sum(lost_usd) as cause_usd,
            sum(lost_tokens) as cause_tokens
        from misses
        group by all
    ),

    side_losses as (
        select
            workload,
            is_after,
            sum(cause_usd) as missed_usd,
            arg_max(cause, (coalesce(cause_usd, 0), cause_tokens)) as cause,
            arg_max_null(cause_usd, (coalesce(cause_usd, 0), cause_tokens)) as leading_usd
        from causes
        group by all
    ),

    -- Each side runs between the change and the far end of the data, for every workload alike.
    spans as (
        select
            is_after,
            epoch(if(is_after, max(last_at) - changed_at, changed_at - min(first_at)))
            / 86400 as days
        from hours
        group by is_after
    ),

    totals as (
        select
            workload,
            is_after,
            sum(requests)::bigint as request_count,
            sum(known_requests) as known_count,
            sum(read_tokens) / nullif(sum(tokens), 0) as hit_rate,
            sum(paid_usd) / nullif(sum(priced_tokens), 0) * 1e6 as usd_per_mtok,
            sum(all_plain_usd) / nullif(sum(priced_tokens), 0) as plain_rate,
            sum(dollar_sums['whole']) as plain_usd
        from hours
        group by all
    ),

    sides as materialized (
        select
            *,
            if(plain_usd is null, missed_usd, coalesce(missed_usd, 0)) as lost_usd
        from totals
        inner join spans using (is_after)
        inner join side_gains(hours) using (workload, is_after)
        left join side_losses using (workload, is_after)
    ),

    earlier as (
        select * from sides
        where not is_after
    ),

    later as (
        select * from sides
        where is_after
    ),

    compared as (
        select
            workload,
            coalesce(earlier.request_count, 0) as before_requests,
            coalesce(later.request_count, 0) as after_requests,
            earlier.days as before_days,
            later.days as after_days,
            earlier.hit_rate as before_hit_rate,
            later.hit_rate as after_hit_rate,
            earlier.usd_per_mtok as before_usd_per_mtok,
            later.usd_per_mtok as after_usd_per_mtok,
            earlier.lost_usd as before_lost_usd,
            later.lost_usd as after_lost_usd,
            earlier.lost_usd / greatest(earlier.days, 1) as before_lost_usd_per_day,
            later.lost_usd / greatest(later.days, 1) as after_lost_usd_per_day,
            earlier.cause as before_cause,
            later.cause as after_cause,
            earlier.leading_usd as before_cause_usd,
            later.leading_usd as after_cause_usd,
            abs(later.plain_rate / earlier.plain_rate - 1) > 0.05 as has_other_prices,
            least(earlier.known_count, later.known_count) as fewest_known,
            later.gain - earlier.gain as change,
            2.5 * sqrt(earlier.gain_variance + later.gain_variance) as margin,
            if(earlier.plain_usd is null, null, later.plain_usd) as later_plain_usd
        from earlier
        full join later using (workload)
    ),

    judged as (
        select
            *,
            case
                when least(before_requests, after_requests) = 0 then 'too_few_requests'
                when before_hit_rate is null or after_hit_rate is null then 'unknown'
                when fewest_known < 20 then 'too_few_requests'
                when change > greatest(margin, 0.02) then 'better'
                when -change > greatest(margin, 0.02) then 'worse'
                when abs(change) + margin <= 0.05 then 'no_change'
                else 'unclear'
            end as verdict
        from compared
    )

    select
        workload,
        verdict,
        if(verdict = 'too_few_requests', null, change * later_plain_usd) as saving_usd,
        if(saving_usd is null, null, margin * later_plain_usd) as margin_usd,
        -- Hours are no basis for a month.
        if(after_days >= 0.9, saving_usd * 30 / after_days, null) as saving_30d_usd,
        * exclude (workload, verdict, fewest_known, change, margin, later_plain_usd)
    from judged
    order by
        verdict in ('better', 'worse') desc,
        abs(saving_usd) desc nulls last,
        workload asc;
