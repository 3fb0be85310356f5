-- One row per workload, the costliest first: its totals, its part of the savings, also of a finding
-- that it shares with others, and its `priority` where a page has no room for all.
create or replace view report_workloads as
with savings as (
    select
        workload,
        sum(saving_usd) filter (confidence = 'firm') as could_save_usd,
        sum(saving_30d_usd) filter (confidence = 'firm') as could_save_30d_usd,
        sum(saving_usd) filter (confidence = 'weak') as weak_saving_usd
    from plan_steps
    where not is_too_small
    group by workload
),

read_prices as (
    select
        provider,
        model,
        min(read_multiple) as read_multiple
    from break_even
    group by all
),

-- Input that never goes through the cache does not count against a workload's break-even.
break_evens as (
    select
        workload,
        sum((cache_read_tokens + cache_write_tokens) * premium / (premium + 1 - read_multiple))
        / nullif(sum(known_prompt_tokens), 0) as break_even_hit_rate
    from (
        select
            *,
            write_premium_usd / nullif(write_usd - write_premium_usd, 0) as premium
        from report_usage
        where level = 'workload model'
    )
    left join read_prices using (provider, model)
    group by workload
),

causes as (
    select * from report_causes
    where place = 1
),

ranked as (
    select
        usage.* exclude (level, day, provider, model, team),
        savings.* exclude (workload) replace (
            coalesce(could_save_usd, 0 * usage.lost_usd) as could_save_usd
        ),
        causes.cause as top_cause,
        break_even_hit_rate,
        row_number() over (order by input_usd desc, prompt_tokens desc, workload asc) as cost_place,
        row_number() over (order by savings.could_save_usd desc, input_usd desc, workload asc)
        + if(savings.could_save_usd is null, null, 0) as saving_place
    from report_usage as usage
    left join savings using (workload)
    left join break_evens using (workload)
    left join causes using (workload)
    where level = 'workload'
)

select
    * exclude (cost_place, saving_place),
    -- The costliest and the most improvable take turns.
    row_number() over (order by least(cost_place, saving_place), cost_place) as priority
from ranked
order by cost_place;
