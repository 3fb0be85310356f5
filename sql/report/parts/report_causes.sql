-- One row per cause of misses, for each workload and, with a null workload, for all of them.
create or replace view report_causes as
with details as (
    select
        workload,
        cause,
        detail,
        sum(requests) as requests,
        sum(lost_tokens) as lost_tokens,
        sum(lost_usd) as lost_usd,
        sum(inferred_lost_usd) as inferred_lost_usd
    from report_losses
    group by grouping sets ((workload, cause, detail), (cause, detail))
)

select
    workload,
    cause,
    arg_max_null(detail, details.lost_tokens) as top_detail,
    sum(requests) as requests,
    sum(lost_tokens) as lost_tokens,
    sum(lost_usd) as lost_usd,
    sum(lost_usd) / nullif(sum(sum(lost_usd)) over (partition by workload), 0) as share,
    sum(inferred_lost_usd) / nullif(sum(lost_usd), 0) as inferred_share
from details
group by workload, cause
order by sum(details.lost_usd) desc, sum(details.lost_tokens) desc, cause asc;
