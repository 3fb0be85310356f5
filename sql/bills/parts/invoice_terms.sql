-- One row per provider, period and model that has a price difference: the config lines that close
-- it. The plainest terms that fit every day of the period are chosen, and none if no terms do.
create or replace view invoice_terms as
with factors as (
    select
        *,
        sum(billed_usd) over by_provider / sum(size) over by_provider as provider_factor,
        sum(billed_usd) over by_model / sum(size) over by_model as model_factor,
        sum(billed_usd) over by_class / sum(size) over by_class as class_factor,
        -- Some prices fit any one day, so a period of one day shows only a plain discount.
        (since is null and until is null)
        or min(day) over by_provider < max(day) over by_provider as is_lasting
    from price_periods
    window
        by_provider as (partition by provider, since, is_priced),
        by_model as (partition by provider, since, model),
        by_class as (partition by provider, since, model, token_class)
),

models as (
    select
        provider,
        since,
        model,
        any_value(until) as until,
        any_value(is_lasting) as is_lasting,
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
    group by provider, since, model
),

prices as (
    select
        provider,
        since,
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
        since,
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
    models.provider,
    models.model,
    models.since,
    until,
    provider_factor,
    bool_and(fits_provider and own_terms is null) filter (where is_priced)
        over (partition by models.provider, models.since) as is_one_factor,
    concat(
        format('provider = {}' || chr(10), to_json(models.provider)),
        'since = ' || models.since || chr(10),
        'until = ' || until || chr(10)
    ) as provider_lines,
    format('model = {}' || chr(10), to_json(config_name)) as model_line,
    case
        when is_priced and is_one_factor and provider_factor <= 1
            then
                '[[discounts]]' || chr(10) || provider_lines
                || 'percent = ' || round(100 * (1 - provider_factor), 2)
        when not is_lasting then null
        when is_priced and fits_model and model_factor <= 1 and own_terms is distinct from 'price'
            then
                '[[discounts]]' || chr(10) || provider_lines || model_line
                || 'percent = ' || round(100 * (1 - model_factor), 2)
        when fits_classes
            then '[[prices]]' || chr(10) || provider_lines || model_line || price_lines.lines
    end as config_lines
from models
left join price_lines
    on
        models.provider = price_lines.provider
        and models.model = price_lines.model
        and models.since is not distinct from price_lines.since
qualify differs;
