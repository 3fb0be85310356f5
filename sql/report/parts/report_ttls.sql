-- One row per featured workload, model and TTL: its coverage, and the line of cost against hit
-- rate, which runs from the write price at no hits to the read price at all hits.
create or replace view report_ttls as
select
    ttl_coverage.*,
    break_even.write_multiple,
    break_even.read_multiple
from ttl_coverage
left join break_even using (provider, model, ttl_seconds)
semi join report_featured using (workload)
order by ttl_coverage.ttl_seconds;
