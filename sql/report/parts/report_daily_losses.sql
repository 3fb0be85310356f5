-- One row per day and cause of priced misses.
create or replace view report_daily_losses as
select
    day,
    cause,
    sum(lost_usd) as lost_usd
from report_losses
where report_losses.lost_usd is not null
group by day, cause
order by day, cause;
