-- One row per factor behind misses, for each workload and, with a null workload, for all.
create or replace view report_factors as
select
    workload,
    factor,
    max(cause) as cause,
    sum(turns) as requests,
    weighted_avg(miss_rate, turns) as miss_rate,
    weighted_avg(miss_rate_without, turns) as other_rate,
    sum(excess_usd) as excess_usd
from miss_factors
group by grouping sets ((workload, factor), (factor))
having sum(turns) >= factor_requests();
