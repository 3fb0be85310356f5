-- One row per model and TTL in use: how often a prefix was read inside the TTL, and the longest gap
-- after which it was still read more often than not, if the logs hold that gap and a longer one.
create or replace view report_lifetimes as
select
    provider,
    model,
    ttl_seconds,
    if(
        bool_or(hit_rate < 0.5 and requests > 0)
        and arg_max(requests, to_seconds) filter (hit_rate >= 0.5) > 0,
        max(to_seconds) filter (hit_rate >= 0.5),
        null
    ) as lifetime_seconds,
    sum(requests * hit_rate * published_hit_rate) / nullif(sum(requests * published_hit_rate), 0)
        as inside_rate
from cache_lifetimes
semi join hourly_usage using (provider, model)
group by provider, model, ttl_seconds
having sum(requests) >= few_requests()
order by sum(requests) desc, model asc, ttl_seconds asc;
