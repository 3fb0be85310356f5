-- One row: from the cost of input with no cache, to the bill, to the bill after the firm findings.
create or replace view report_waterfall as
with billed as (
    select
        sum(no_cache_input_usd) as no_cache_input_usd,
        sum(saved_usd) + sum(write_premium_usd) as read_saving_usd,
        sum(write_premium_usd) as write_premium_usd,
        sum(input_usd) as input_usd
    from report_usage
    having sum(saved_usd) is not null
),

advised as (
    select
        coalesce(sum(saving_usd) filter (policy is null), 0) as fix_saving_usd,
        coalesce(sum(saving_usd) filter (policy is not null), 0) as policy_saving_usd
    from report_findings
    where standing = 'firm'
)

select
    billed.*,
    advised.*,
    billed.input_usd - advised.fix_saving_usd - advised.policy_saving_usd as best_input_usd
from billed
cross join advised;
