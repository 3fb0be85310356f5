-- One row per episode, those still going on first.
create or replace view report_alerts as
select
    day,
    workload,
    kind,
    title,
    message,
    usd_per_day,
    is_open
from alerts
where is_latest
-- A drop that is still going on already says that the writes do not pay.
qualify
    kind not in ('writes_without_reads', 'below_break_even')
    or not bool_or(kind = 'hit_rate_drop' and is_open) over (partition by workload)
order by is_open desc, usd_per_day desc nulls last, day desc, workload asc, kind asc;
