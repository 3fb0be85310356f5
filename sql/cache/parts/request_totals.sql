-- Token sums over all requests, in groups that are each priced at one set of rates.
create or replace view request_totals as
with grouped as (
    select
        workload,
        provider,
        model,
        layer,
        caching,
        evidence,
        is_long_enough,
        input_rate,
        read_rate,
        short_write_rate,
        long_write_rate,
        -- The counts of several passes cannot be held against one prompt.
        is_testable and context_tokens is null as is_tested,
        coalesce(
            if(cache_write_tokens > 0, long_write_tokens * 2 > cache_write_tokens, null),
            ttl_seconds in (3600, 43200)
        ) as has_long_ttl,
        has_place,
        has_stated_size,
        is_shared,
        min(started_at) as first_at,
        max(started_at) as last_at,
        count(*) as requests,
        count(cache_read_tokens) as requests_with_counts,
        count(nullif(sent_tokens, 0)) as requests_with_gaps,
        sum(prompt_tokens) as prompt_tokens,
        sum(read_tokens) as read_tokens,
        sum(long_write_tokens) as long_write_tokens,
        sum(short_write_tokens) as short_write_tokens,
        sum(cacheable_tokens) as cacheable_tokens,
        sum(sent_tokens) as sent_tokens,
        sum(least(sent_tokens, cacheable_tokens)) as reusable_tokens,
        sum(predicted_read_tokens) as predicted_tokens,
        sum(ping_tokens) as ping_tokens,
        sum(if(head_tokens > 0, cacheable_tokens - head_tokens, 0)) as tail_tokens,
        sum(greatest(head_tokens - read_tokens, 0)) as head_write_tokens
    from priced_links(stored_reuse)
    group by all
)

select
    *,
    billed_input_usd(
        prompt_tokens, input_rate, read_tokens, read_rate,
        long_write_tokens, long_write_rate, short_write_tokens, short_write_rate
    ) as input_usd,
    -- What a token costs if it is not read.
    case
        when caching != 'on' then input_rate
        when has_long_ttl then long_write_rate
        else short_write_rate
    end as miss_rate
from grouped;
