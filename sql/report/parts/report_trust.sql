-- One row: how well the cache model fits, what has no price, and how old the prices are.
create or replace view report_trust as
with fit as (
    select
        sum(requests) as tested_requests,
        sum(predicted_read_tokens) / nullif(sum(observed_read_tokens), 0) - 1 as read_error,
        sum(predicted_input_usd) / nullif(sum(observed_input_usd), 0) - 1 as cost_error
    from backtest
),

unpriced as (
    select
        count(distinct model) as unpriced_model_count,
        min(distinct model, 5) as unpriced_models
    from hourly_usage
    where unpriced_requests > 0
),

flagged as (
    select
        count(*) as flagged_requests,
        mode(flag) as top_flag
    from requests
    where flag is not null
)

select
    fit.*,
    unpriced.*,
    flagged.*,
    settings.prices_version,
    settings.prices_checked_on,
    current_date - settings.prices_checked_on::date as prices_age_days
from fit
cross join unpriced
cross join flagged
cross join settings;
