-- The three costliest models of each featured workload, with their checks and backtest.
create or replace view report_models as
with used as (
    select
        workload,
        provider,
        model,
        sum(requests) as requests,
        sum(prompt_tokens) as prompt_tokens,
        sum(input_usd) as input_usd,
        sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate,
        1 - sum(saved_usd) / nullif(sum(no_cache_input_usd), 0) as cost_multiple,
        count(*) over (partition by workload) as models
    from hourly_usage
    semi join report_featured using (workload)
    group by workload, provider, model
)

select
    used.*,
    checklist.* exclude (workload, provider, model),
    backtest.cost_error,
    cache_rules.min_tokens
from used
left join checklist using (workload, provider, model)
left join backtest using (workload, provider, model)
left join cache_rules using (provider, model)
qualify
    row_number() over (
        partition by used.workload order by used.input_usd desc, used.prompt_tokens desc
    ) <= 3
order by used.input_usd desc, used.prompt_tokens desc;
