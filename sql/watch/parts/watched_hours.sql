-- One row per hour, workload and model, from the start of the store to the end of the window.
create or replace view watched_hours as
select
    *,
    local_day(hour) as day
from all_hours
where hour is null or last_at between setting('data_since') and setting('data_until');
