-- One row per workload, model, cause, detail and evidence.
create or replace view loss_totals as
select
    workload,
    provider,
    model,
    cause,
    detail,
    hidden_detail,
    sign,
    evidence,
    min(started_at) as first_at,
    max(started_at) as last_at,
    count(*) as requests,
    sum(lost_tokens) as lost_tokens,
    sum(paid_usd) as paid_usd,
    sum(lost_usd) as lost_usd,
    sum(write_saving_usd) as write_saving_usd
from losses
group by all;
