-- One row per workload, the costliest first.
create or replace view report_workloads as
with used as (
    select
        workload,
        sum(requests) as requests,
        sum(prompt_tokens) as prompt_tokens,
        sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate,
        sum(input_usd) as input_usd,
        sum(no_cache_input_usd) as no_cache_input_usd,
        sum(saved_usd) as saved_usd,
        sum(saved_usd) / nullif(sum(no_cache_input_usd), 0) as saved_share,
        sum(lost_usd) as lost_usd,
        sum(requests - known_requests) as unknown_requests,
        sum(unpriced_requests) as unpriced_requests
    from report_usage
    group by workload
),

advised as (
    select
        workload,
        sum(saving_usd) filter (standing = 'firm') as could_save_usd,
        sum(saving_usd) filter (standing = 'weak') as weak_saving_usd
    from report_findings
    group by workload
),

causes as (
    select
        workload,
        first(cause order by lost_usd desc, lost_tokens desc, cause asc) as top_cause
    from report_causes
    group by workload
),

doubled as (
    select
        workload,
        sum(requests) as overlap_requests
    from layer_overlaps
    group by workload
),

joined as (
    select
        used.*,
        coalesce(workload_settings.billing, 'api') as billing,
        report_break_even.break_even_hit_rate,
        coalesce(advised.could_save_usd, 0 * used.lost_usd) as could_save_usd,
        advised.weak_saving_usd,
        causes.top_cause,
        coalesce(doubled.overlap_requests, 0) as overlap_requests,
        row_number() over (
            order by used.input_usd desc, used.prompt_tokens desc, used.workload asc
        ) as cost_rank,
        if(
            advised.could_save_usd is null,
            null,
            row_number() over (order by advised.could_save_usd desc, used.workload asc)
        ) as saving_rank
    from used
    left join workload_settings using (workload)
    left join report_break_even using (workload)
    left join advised using (workload)
    left join causes using (workload)
    left join doubled using (workload)
)

select
    * exclude (cost_rank, saving_rank),
    -- Where a page has no room for all, it takes the costliest and the most improvable in turn.
    row_number() over (order by least(cost_rank, saving_rank), cost_rank) as priority
from joined
order by cost_rank;
