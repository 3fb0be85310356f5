create or replace view reconciliation as
select
    day,
    provider,
    model,
    token_class,
    logged_tokens,
    billed_tokens,
    computed_usd,
    billed_usd,
    missing_traffic_usd,
    price_difference_usd,
    is_partial
from bill_rows;

comment on view reconciliation is
'One row per UTC day, provider, model and token class that a report covers: logs against the bill.';
comment on column reconciliation.day is 'Day in UTC, as providers bill, whatever the time zone.';
comment on column reconciliation.provider is 'Who bills the calls.';
comment on column reconciliation.model is 'The model. Null where the report does not say.';
comment on column reconciliation.token_class is
'uncached, read, write or output. Charges that are not for such tokens are search or other.';
comment on column reconciliation.logged_tokens is 'Tokens in the logs.';
comment on column reconciliation.billed_tokens is 'Tokens in the report. Null if it counts none.';
comment on column reconciliation.computed_usd is
'The logged tokens at our prices. Null if the model has no price.';
comment on column reconciliation.billed_usd is 'What was billed. Null without a cost report.';
comment on column reconciliation.missing_traffic_usd is
'Billed tokens that the logs lack, at our prices. Negative where the logs hold more.';
comment on column reconciliation.price_difference_usd is
'The rest of billed_usd less computed_usd. Negative for a discount.';
comment on column reconciliation.is_partial is
'True if the report was made before the provider had finished counting the day.';
