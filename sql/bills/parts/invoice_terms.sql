-- One row per provider and model that has a price difference: the config lines that close it. The
-- plainest terms that fit every day are chosen, and none if no terms do.
create or replace view invoice_terms as
with plain_rates as (
    select
        bill_models.* exclude (model),
        rates.* exclude (provider, model)
    from bill_models
    left join rates using (provider, model)
    qualify
        row_number() over (
            partition by bill_models.provider, bill_models.shown
            order by
                rates.input_rate is null asc,
                coalesce(rates.tier, 'standard') != 'standard' asc,
                rates.from_date > current_date asc,
                rates.from_tokens asc,
                rates.from_date desc,
                rates.input_rate asc
        ) = 1
),

factors as (
    select
        invoice_rows.*,
        plain_rates.* exclude (provider, shown),
        -- A model with no price has only its tokens to set against the bill.
        if(is_priced, expected_usd * list_multiple, billed_tokens) as size,
        sum(billed_usd) over by_provider / sum(size) over by_provider as provider_factor,
        sum(billed_usd) over by_model / sum(size) over by_model as model_factor,
        sum(billed_usd) over by_class / sum(size) over by_class as class_factor
    from invoice_rows
    inner join plain_rates
        on invoice_rows.provider = plain_rates.provider and invoice_rows.model = plain_rates.shown
    where is_tokens and price_difference_usd is not null and size > 0
    window
        by_provider as (partition by invoice_rows.provider, is_priced),
        by_model as (partition by invoice_rows.provider, model),
        by_class as (partition by invoice_rows.provider, model, token_class)
),

models as (
    select
        provider,
        model,
        any_value(config_name) as config_name,
        bool_and(is_priced) as is_priced,
        any_value(own_terms) as own_terms,
        any_value(provider_factor) as provider_factor,
        any_value(model_factor) as model_factor,
        bill_tolerance() * sum(billed_usd) as allowed_usd,
        sum(beyond_rounding(price_difference_usd)) > allowed_usd as differs,
        sum(beyond_rounding(billed_usd - provider_factor * size)) <= allowed_usd as fits_provider,
        sum(beyond_rounding(billed_usd - model_factor * size)) <= allowed_usd as fits_model,
        sum(beyond_rounding(billed_usd - class_factor * size)) <= allowed_usd as fits_classes,
        map_from_entries(list_distinct(list((token_class, class_factor)))) as by_class,
        any_value(if(is_priced, list_multiple, null)) as multiple,
        any_value([
            input_rate,
            output_rate,
            read_rate,
            write_5m_rate,
            write_1h_rate,
            write_30m_rate,
            write_12h_rate
        ]) as rates
    from factors
    group by provider, model
),

prices as (
    select
        provider,
        model,
        unnest(['input', 'output', 'read', 'write_5m', 'write_1h', 'write_30m', 'write_12h'])
            as name,
        unnest(['uncached', 'output', 'read', 'write', 'write', 'write', 'write']) as token_class,
        unnest(rates) * multiple as list_rate,
        is_priced,
        by_class
    from models
),

price_lines as (
    select
        provider,
        model,
        string_agg(
            format('{} = {}', name, round(1e6 * price, 4)), chr(10) order by name
        ) as lines
    from (
        select
            *,
            case
                when is_priced then list_rate * by_class[token_class]
                when token_class != 'write'
                    then coalesce(by_class[token_class], by_class['uncached'])
                when name = if(provider = 'openai', 'write_30m', 'write_5m') then by_class['write']
            end as price
        from prices
    ) as billed_prices
    where price is not null
    group by all
)

select
    provider,
    model,
    bool_and(fits_provider and own_terms is null) filter (where is_priced)
        over (partition by provider) as is_one_factor,
    format('provider = {}' || chr(10), to_json(provider)) as provider_line,
    format('model = {}' || chr(10), to_json(config_name)) as model_line,
    case
        when is_priced and is_one_factor and provider_factor <= 1
            then
                '[[discounts]]' || chr(10) || provider_line
                || 'percent = ' || round(100 * (1 - provider_factor), 2)
        when is_priced and fits_model and model_factor <= 1 and own_terms is distinct from 'price'
            then
                '[[discounts]]' || chr(10) || provider_line || model_line
                || 'percent = ' || round(100 * (1 - model_factor), 2)
        when fits_classes
            then '[[prices]]' || chr(10) || provider_line || model_line || price_lines.lines
    end as config_lines
from models
left join price_lines using (provider, model)
qualify differs;
