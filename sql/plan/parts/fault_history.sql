-- One row per traffic and symptom in a table like `plan_parts`: when it began, and whether it has
-- stopped. Quiet is counted in requests, so that a weekend neither ends nor hides a fault.
create or replace macro fault_history(parts) as table
    with arrivals as materialized (
        select
            traffic,
            utc_day,
            first_at,
            last_at,
            requests
        from query_table(parts)
        where part = 'new' and caching != 'untimed'
    ),

    days as (
        select
            traffic,
            utc_day,
            sum(requests) as day_requests,
            sum(day_requests) over (partition by traffic order by utc_day) as requests_so_far
        from arrivals
        group by traffic, utc_day
    ),

    daily as (
        select
            traffic,
            utc_day,
            fault,
            min(first_at) as first_at,
            max(last_at) as last_at,
            -- A request is in several rows, and a symptom may show in only one of them.
            greatest(
                sum(if(part = 'new', requests, 0)),
                sum(if(part = 'head', requests, 0)),
                sum(if(is_link, requests, 0))
            ) as requests,
            sum(unread) as unread_tokens,
            sum(unread * (miss_rate - read_rate)) as stake_usd,
            arg_max(evidence, (unread, evidence)) as evidence
        from (
            select
                *,
                if(part in ('new', 'tail'), 0, tokens - read_tokens) as unread,
                unnest(string_split(symptoms, ',')) as fault
            from query_table(parts)
            where symptoms != ''
        )
        group by all
    ),

    faulty_days as (
        select *
        from daily
        inner join days using (traffic, utc_day)
        window whole as (partition by traffic, fault)
        qualify
            requests / day_requests
            >= residual_fault_share() * sum(requests) over whole / sum(day_requests) over whole
    ),

    spaced as (
        select
            *,
            requests_so_far - day_requests - lag(requests_so_far) over in_order as lull_requests,
            utc_day - lag(utc_day) over in_order > episode_days()
            and lead(utc_day, episode_days() - 1) over in_order is not null as may_be_relapse
        from faulty_days
        window in_order as (partition by traffic, fault order by utc_day)
    ),

    -- A fault that came back after a lull like no other counts from its return.
    relapses as (
        select
            traffic,
            fault,
            arg_max(utc_day, lull_requests) filter (
                may_be_relapse and lull_requests * requests / day_requests >= quiet_faults()
            ) as back_on,
            max(lull_requests) filter (
                may_be_relapse and lull_requests * requests / day_requests >= quiet_faults()
            ) as longest,
            if(longest > quiet_lulls() * (sum(lull_requests) - longest), back_on, '-infinity')
                as first_day,
            sum(unread_tokens) as all_unread_tokens
        from spaced
        group by traffic, fault
    ),

    spans as (
        select
            traffic,
            fault,
            min(first_at) as first_at,
            max(last_at) as last_at,
            sum(requests) as requests,
            sum(unread_tokens) as unread_tokens,
            sum(stake_usd) as stake_usd,
            arg_max(evidence, (unread_tokens, evidence)) as evidence,
            coalesce(sum(unread_tokens) / nullif(max(all_unread_tokens), 0), 1) as share,
            coalesce(max(lull_requests) filter (utc_day > first_day), 0) as lull_requests
        from spaced
        inner join relapses using (traffic, fault)
        where utc_day >= first_day
        group by all
    ),

    surroundings as (
        select
            spans.*,
            sum(if(arrivals.last_at < spans.first_at, arrivals.requests, 0)) as requests_before,
            sum(if(arrivals.first_at > spans.last_at, arrivals.requests, 0)) as requests_since,
            sum(arrivals.requests) as all_requests,
            -- A job that runs once a day has had the fault since its last healthy run.
            least(
                max(arrivals.last_at) filter (arrivals.first_at < spans.first_at - interval 1 hour),
                min(spans.first_at)
            ) as healthy_until,
            epoch(max(spans.first_at - arrivals.first_at)) as seconds_before,
            epoch(max(arrivals.last_at - spans.last_at)) as seconds_since
        from spans
        inner join arrivals using (traffic)
        group by all
    )

    select
        *,
        requests / (all_requests - requests_before - requests_since) as fault_share,
        greatest(quiet_faults() / fault_share, quiet_lulls() * lull_requests) as quiet_requests,
        if(fault_share >= constant_fault_share(), 0, 86400) as quiet_seconds,
        if(requests_before >= quiet_requests and seconds_before >= quiet_seconds, first_at, null)
            as began_at,
        requests_since >= quiet_requests and seconds_since >= quiet_seconds as is_stopped
    from surroundings;
