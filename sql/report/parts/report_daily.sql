-- One row per day, workload, model and team: the sums behind all of the report's totals.
create or replace view report_daily as
select
    day,
    workload,
    provider,
    model,
    team,
    sum(prompt_tokens - known_prompt_tokens) as unknown_tokens,
    sum(if(saved_usd is null, 0, known_prompt_tokens)) as measured_tokens,
    sum(if(day is null, prompt_tokens, 0)) as untimed_tokens,
    sum(requests - known_requests) as unknown_requests,
    sum(if(day is null, requests, 0)) as untimed_requests,
    sum(columns('^(requests|(unpriced|flagged)_requests|.*_tokens|.*_usd)$'))
from hourly_usage
group by day, workload, provider, model, team;
