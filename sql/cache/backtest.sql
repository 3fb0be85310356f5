create or replace view backtest as
with tested as (
    select
        workload,
        provider,
        model,
        sum(requests)::bigint as requests,
        sum(read_tokens)::bigint as observed_read_tokens,
        sum(share * tokens)::bigint as predicted_read_tokens,
        sum(input_usd) as observed_input_usd,
        sum(input_usd + saved_usd - share * stake_usd) as predicted_input_usd,
        -- Misses come whole, so the range is wider by half of a typical one.
        range_deviations() * sqrt(sum(variance))
        + sum(variance * squared_stakes / nullif(stake_usd, 0)) / nullif(sum(variance), 0) / 2
            as margin_usd
    from predictions
    group by all
),

every_request as (
    select
        workload,
        provider,
        model,
        sum(requests) as requests
    from link_totals
    where part = 'new'
    group by all
)

select
    tested.* exclude (margin_usd),
    predicted_read_tokens / nullif(observed_read_tokens, 0) - 1 as read_error,
    predicted_input_usd / nullif(observed_input_usd, 0) - 1 as cost_error,
    greatest(predicted_input_usd - margin_usd, 0 * margin_usd) as low_input_usd,
    predicted_input_usd + margin_usd as high_input_usd,
    tested.requests / every_request.requests as tested_share
from tested
inner join every_request
    on
        tested.workload = every_request.workload
        and tested.provider is not distinct from every_request.provider
        and tested.model is not distinct from every_request.model;

comment on view backtest is
'One row per workload and model: the reads of each conversation, predicted from the others.';
comment on column backtest.workload is 'The application.';
comment on column backtest.provider is 'Who bills the calls.';
comment on column backtest.model is 'The serving model.';
comment on column backtest.requests is
'Requests tested: those with caching on, and a session, prefix name or body.';
comment on column backtest.observed_read_tokens is 'What the provider reported as read.';
comment on column backtest.predicted_read_tokens is 'What the cache model predicts.';
comment on column backtest.observed_input_usd is 'Input cost of the tested requests.';
comment on column backtest.predicted_input_usd is 'Their input cost with the predicted reads.';
comment on column backtest.read_error is 'Predicted reads over observed, less one.';
comment on column backtest.cost_error is 'Predicted cost over observed, less one.';
comment on column backtest.low_input_usd is
'The low end of a range that should hold the observed cost 9 times in 10.';
comment on column backtest.high_input_usd is 'The high end of that range.';
comment on column backtest.tested_share is 'The requests tested, as a share of all.';
