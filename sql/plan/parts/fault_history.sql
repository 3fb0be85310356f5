-- One row per workload, model and symptom in a table like `plan_parts`: when it began, and whether
-- it has stopped. Quiet is counted in requests, so that a weekend neither ends nor hides a fault.
create or replace macro fault_history(parts) as table
    with arrivals as (
        select
            workload,
            provider,
            model,
            utc_day,
            first_at,
            last_at,
            requests
        from query_table(parts)
        where part = 'new' and caching != 'untimed'
    ),

    days as (
        select
            workload,
            provider,
            model,
            utc_day,
            sum(requests) as day_requests,
            sum(sum(requests)) over (
                partition by workload, provider, model order by utc_day
            ) as requests_so_far
        from arrivals
        group by workload, provider, model, utc_day
    ),

    daily as (
        select
            workload,
            provider,
            model,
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
            sum(unread_tokens) as unread_tokens,
            sum(unread_tokens * (miss_rate - read_rate)) as stake_usd,
            arg_max(evidence, (unread_tokens, evidence)) as evidence
        from query_table(parts), unnest(symptoms) as symptom (fault)
        group by all
    ),

    faulty_days as (
        select
            daily.*,
            days.requests_so_far,
            days.day_requests
        from daily
        inner join days using (workload, provider, model, utc_day)
        window whole as (partition by workload, provider, model, fault)
        qualify
            daily.requests / days.day_requests >= residual_fault_share()
            * sum(daily.requests) over whole / sum(days.day_requests) over whole
    ),

    spaced as (
        select
            *,
            requests_so_far - day_requests - lag(requests_so_far) over in_order as lull_requests,
            utc_day - lag(utc_day) over in_order > episode_days()
            and lead(utc_day, episode_days() - 1) over in_order is not null as may_be_relapse,
            sum(unread_tokens) over whole as all_unread_tokens
        from faulty_days
        window
            whole as (partition by workload, provider, model, fault),
            in_order as (whole order by utc_day)
    ),

    -- A fault that came back after a lull like no other counts from its return.
    relapses as (
        select
            *,
            may_be_relapse and lull_requests * requests / day_requests >= quiet_faults()
            and lull_requests > quiet_lulls() * (sum(lull_requests) over whole - lull_requests)
                as is_relapse
        from spaced
        window whole as (partition by workload, provider, model, fault)
    ),

    latest_days as (
        select *
        from relapses
        window whole as (partition by workload, provider, model, fault)
        qualify (utc_day < max(utc_day) filter (is_relapse) over whole) is not true
    ),

    spans as (
        select
            workload,
            provider,
            model,
            fault,
            min(first_at) as first_at,
            max(last_at) as last_at,
            sum(requests) as requests,
            sum(unread_tokens) as unread_tokens,
            sum(stake_usd) as stake_usd,
            arg_max(evidence, (unread_tokens, evidence)) as evidence,
            coalesce(sum(unread_tokens) / nullif(max(all_unread_tokens), 0), 1) as share,
            coalesce(max(lull_requests) filter (is_relapse is not true), 0) as lull_requests
        from latest_days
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
        inner join arrivals using (workload, provider, model)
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
