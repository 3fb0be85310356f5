-- Every row of a table of requests, with its rates and what it cost.
create or replace macro with_costs(table_name) as table
    with listed as (
        select
            *,
            -- Audio and images have rates of their own on some models.
            uncached_tokens * input_rate
            + extra_usd(
                'audio_input_tokens',
                uncached_part(audio_input_tokens, cached_audio_tokens, uncached_tokens),
                audio_input_rate - input_rate
            )
            + extra_usd(
                'image_input_tokens',
                uncached_part(image_input_tokens, cached_image_tokens, uncached_tokens),
                image_input_rate - input_rate
            ) as listed_uncached_usd,
            coalesce(cache_read_tokens, 0) * read_rate
            + extra_usd('cached_audio_tokens', cached_audio_tokens, audio_read_rate - read_rate)
            + extra_usd('cached_image_tokens', cached_image_tokens, image_read_rate - read_rate)
                as listed_read_usd,
            short_rate(provider, model, marker_ttl_seconds, input_rate, write_rate)
                as short_write_rate,
            coalesce(cache_write_tokens, 0) * short_write_rate
            + coalesce(write_1h_tokens * (write_1h_rate - short_write_rate), 0)
            + coalesce(write_12h_tokens * (write_12h_rate - short_write_rate), 0)
                as listed_write_usd,
            output_tokens * output_rate
            + extra_usd('audio_output_tokens', audio_output_tokens, audio_output_rate - output_rate)
            + extra_usd('image_output_tokens', image_output_tokens, image_output_rate - output_rate)
                as listed_output_usd,
            0 * input_rate + extra_usd('web_searches', web_searches, search_rate)
                as listed_search_usd
        from priced(table_name)
    ),

    totalled as (
        select
            *,
            listed_uncached_usd + listed_read_usd + listed_write_usd
            + coalesce(listed_output_usd, 0) + listed_search_usd as listed_usd,
            -- OpenRouter's response states the bill. Any other logged cost is someone's estimate.
            logged_usd * if(provider = 'openrouter' and layer = 'application', 1, null)
                as billed_usd,
            if_logged('logged_usd', coalesce(billed_usd / nullif(listed_usd, 0), 1), 1) as scale
        from listed
    )

    select
        *,
        scale * listed_uncached_usd as uncached_usd,
        scale * listed_read_usd as read_usd,
        scale * listed_write_usd as write_usd,
        scale * listed_output_usd as output_usd,
        scale * listed_search_usd as search_usd,
        uncached_usd + read_usd + write_usd as input_usd,
        scale * (
            listed_uncached_usd + (prompt_tokens - uncached_tokens) * input_rate
            + extra_usd('cached_audio_tokens', cached_audio_tokens, audio_input_rate - input_rate)
            + extra_usd('cached_image_tokens', cached_image_tokens, image_input_rate - input_rate)
        ) as no_cache_input_usd,
        case
            when coalesce(cache_read_tokens, cache_write_tokens) is not null
                then no_cache_input_usd - input_usd
        end as saved_usd
    from totalled;
