-- One row per cause of misses, for each workload and, with a null workload, for all.
create or replace view report_causes as
with details as (
    select
        workload,
        cause,
        detail,
        sum(columns('^(requests|lost_tokens|lost_usd)$')),
        sum(lost_usd) filter (is_guess) as inferred_lost_usd
    from hourly_losses
    group by grouping sets ((workload, cause, detail), (cause, detail))
)

select
    workload,
    cause,
    sum(columns('^(requests|lost_tokens)$'))::bigint,
    sum(columns('_usd$')),
    arg_max_null(detail, (lost_tokens, coalesce(detail, ''))) as top_detail,
    sum(lost_usd) / nullif(sum(sum(lost_usd)) over (partition by workload), 0) as share,
    sum(inferred_lost_usd) / nullif(sum(lost_usd), 0) as inferred_share,
    row_number() over (
        partition by workload order by sum(lost_usd) desc, sum(lost_tokens) desc, cause asc
    ) as place
from details
group by workload, cause;
