create or replace view backtest as
with tested as (
    select
        workload,
        provider,
        model,
        sum(tested_requests)::bigint as requests,
        sum(tested_read_tokens)::bigint as observed_read_tokens,
        sum(tested_predicted_tokens)::bigint as predicted_read_tokens,
        sum(tested_input_usd) as observed_input_usd,
        sum(tested_input_usd + tested_error_usd) as predicted_input_usd
    from reuse_totals
    where tested_requests > 0
    group by all
)

select
    *,
    predicted_read_tokens / nullif(observed_read_tokens, 0) - 1 as read_error,
    predicted_input_usd / nullif(observed_input_usd, 0) - 1 as cost_error
from tested;

comment on view backtest is
'One row per workload and model: the cache model, run without the observed reads, against them.';
comment on column backtest.workload is 'The application.';
comment on column backtest.provider is 'Who bills the calls.';
comment on column backtest.model is 'The serving model.';
comment on column backtest.requests is
'Requests tested: those with caching on, but for any linked by their own read.';
comment on column backtest.observed_read_tokens is 'What the provider reported as read.';
comment on column backtest.predicted_read_tokens is 'What the model says was readable.';
comment on column backtest.observed_input_usd is 'Input cost of the tested requests.';
comment on column backtest.predicted_input_usd is 'Their input cost with the predicted reads.';
comment on column backtest.read_error is 'Predicted reads over observed, less one.';
comment on column backtest.cost_error is 'Predicted cost over observed, less one.';
