-- The token rows of invoice_rows, each with its size at list prices and the period of days over
-- which its provider's prices held. A provider has one period if one set of prices fits all days.
create or replace view price_periods as
with billed as (
    select distinct day from invoice_rows
),

plain_rates as (
    select
        billed.day,
        bill_models.* exclude (model),
        rates.* exclude (provider, model)
    from billed
    cross join bill_models
    left join rates using (provider, model)
    qualify
        row_number() over (
            partition by billed.day, bill_models.provider, bill_models.shown
            order by
                rates.input_rate is null asc,
                coalesce(rates.tier, 'standard') != 'standard' asc,
                rates.from_date > billed.day asc,
                rates.from_tokens asc,
                rates.from_date desc,
                rates.input_rate asc
        ) = 1
),

sized as (
    select
        invoice_rows.*,
        plain_rates.* exclude (day, provider, shown),
        -- A model with no price has only its tokens to set against the bill.
        if(is_priced, expected_usd * list_multiple, billed_tokens) as size,
        billed_usd - size * sum(billed_usd) over by_class / sum(size) over by_class as misfit_usd,
        size / lag(size) over by_day as growth,
        -- The earlier day's rounding grows with the traffic.
        beyond_rounding(billed_usd - growth * lag(billed_usd) over by_day)
        - growth * rounding_usd() as change_usd
    from invoice_rows
    inner join plain_rates
        on
            invoice_rows.day = plain_rates.day
            and invoice_rows.provider = plain_rates.provider
            and invoice_rows.model = plain_rates.shown
    where is_tokens and price_difference_usd is not null and size > 0
    window
        by_class as (partition by invoice_rows.provider, model, token_class),
        by_day as (partition by invoice_rows.provider, model, token_class order by invoice_rows.day)
),

days as (
    select
        provider,
        day,
        bill_tolerance() * sum(billed_usd) as allowed_usd,
        sum(greatest(change_usd, 0)) > allowed_usd as is_changed,
        sum(beyond_rounding(misfit_usd)) as misfit_usd
    from sized
    group by provider, day
),

changes as (
    select
        provider,
        day
    from days
    qualify
        is_changed
        and sum(misfit_usd) over (partition by provider)
        > sum(allowed_usd) over (partition by provider)
)

select
    sized.*,
    (
        select max(changes.day) from changes
        where changes.provider = sized.provider and changes.day <= sized.day
    ) as since,
    (
        select min(changes.day) - 1 from changes
        where changes.provider = sized.provider and changes.day > sized.day
    ) as until
from sized;
