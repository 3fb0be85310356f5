-- Every row of a table with its rates, in dollars per token and null if it has no price.
-- The table needs started_at, provider, model, geo, tier, prompt_tokens and context_tokens.
create or replace macro priced(table_name) as table
    with calls as (
        select
            *,
            coalesce(started_at, today_at_noon()) as priced_at,
            epoch_us(priced_at) % 86400000000 as priced_time,
            coalesce(context_tokens, prompt_tokens) as priced_tokens
        from query_table(table_name)
    )

    select
        calls.* exclude (priced_at, priced_time, priced_tokens), -- noqa: AM04, RF02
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
        rates.audio_read_rate,
        rates.image_input_rate,
        rates.image_output_rate,
        rates.image_read_rate,
        rates.search_rate,
        rates.list_multiple
    from calls
    left join rates
        on
            calls.model = rates.model
            and calls.provider is not distinct from rates.provider
            and calls.geo is not distinct from rates.geo
            and calls.tier is not distinct from rates.tier
            and calls.priced_at >= rates.from_date::timestamp
            and calls.priced_at < rates.to_date::timestamp
            and calls.priced_time >= rates.from_minute * 60000000
            and calls.priced_time < rates.to_minute * 60000000
            and calls.priced_tokens >= rates.from_tokens
            and calls.priced_tokens < rates.to_tokens;
