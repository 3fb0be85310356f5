-- The busiest minute of each account and model, those nearest to a stated limit first.
create or replace view report_limits as
select
    account,
    provider,
    model,
    max(counted_tokens) as counted_tokens,
    max(prompt_tokens) as prompt_tokens,
    max(limit_tokens) as limit_tokens,
    min(headroom_share) as headroom_share,
    count(*) over () as scopes
from rate_limits
group by account, provider, model
order by min(rate_limits.headroom_share) asc, max(rate_limits.counted_tokens) desc, model asc
limit 6;
