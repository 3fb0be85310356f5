-- One row per TTL, over all workloads: the repeats that come back within it.
create or replace view report_coverage as
with by_request as (
    select
        ttl_seconds,
        sum(request_share * requests_with_gaps) / sum(requests_with_gaps) as request_share
    from ttl_coverage
    where requests_with_gaps > 0
    group by ttl_seconds
)

select
    by_request.ttl_seconds,
    by_request.request_share,
    max(if(report_gaps.to_seconds <= by_request.ttl_seconds, report_gaps.covered_share, 0))
        as token_share
from by_request
cross join report_gaps
where report_gaps.workload is null
group by all
order by by_request.ttl_seconds;
