-- Every row of a table with its rates, in dollars per token and null if it has no price.
-- The table needs started_at, provider, model, geo, tier, prompt_tokens and context_tokens.
-- A row with no time gets the prices of today.
create or replace macro priced(table_name) as table
with calls as (
    select
        *,
        coalesce(started_at::date, current_date) as priced_on,
        coalesce(epoch_us(started_at) // 60000000 % 1440, 720) as priced_minute,
        coalesce(context_tokens, prompt_tokens) as priced_tokens
    from query_table(table_name)
)

select
    calls.* exclude (priced_on, priced_minute, priced_tokens),
    rates.input_rate,
    rates.output_rate,
    rates.read_rate,
    rates.write_rate,
    rates.write_5m_rate,
    rates.write_1h_rate,
    rates.write_30m_rate,
    rates.write_12h_rate,
    rates.audio_input_rate,
    rates.audio_output_rate,
    rates.search_rate
from calls
left join rates
    on
        calls.model = rates.model
        and calls.provider is not distinct from rates.provider
        and calls.geo is not distinct from rates.geo
        and calls.tier is not distinct from rates.tier
        and calls.priced_on >= rates.from_date
        and calls.priced_on < rates.to_date
        and calls.priced_minute >= rates.from_minute
        and calls.priced_minute < rates.to_minute
        and calls.priced_tokens >= rates.from_tokens
        and calls.priced_tokens < rates.to_tokens;
