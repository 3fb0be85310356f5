create or replace view billed_usage as
with amounts as (
    select
        *,
        coalesce(billed_usd, if(is_priced, computed_usd + missing_traffic_usd, null)) as usd,
        is_tokens and token_class != 'output' as is_input
    from bill_rows
    where estimated_tokens > 0 or billed_usd != 0
),

sums as (
    select
        day,
        provider,
        model,
        sum(if(is_input, estimated_tokens, 0))::bigint as prompt_tokens,
        sum(if(token_class = 'uncached', estimated_tokens, 0))::bigint as uncached_tokens,
        sum(if(token_class = 'read', estimated_tokens, 0))::bigint as cache_read_tokens,
        sum(if(token_class = 'write', estimated_tokens, 0))::bigint as cache_write_tokens,
        sum(if(token_class = 'output', estimated_tokens, 0))::bigint as output_tokens,
        sum(if(token_class = 'uncached', usd, 0 * usd)) as uncached_usd,
        sum(if(token_class = 'read', usd, 0 * usd)) as read_usd,
        sum(if(token_class = 'write', usd, 0 * usd)) as write_usd,
        sum(if(token_class = 'write', usd * (1 - plain_multiple), 0 * usd)) as write_premium_usd,
        sum(if(is_input, usd, 0 * usd)) as input_usd,
        sum(if(token_class = 'output', usd, 0 * usd)) as output_usd,
        sum(if(token_class = 'search', usd, 0 * usd)) as search_usd,
        sum(usd) as total_usd,
        sum(if(is_input, usd * coalesce(plain_multiple, 1), 0 * usd)) as no_cache_input_usd,
        bool_and(plain_multiple is not null or not is_input) as is_priced
    from amounts
    group by all
)

select
    * exclude (is_priced),
    if(is_priced, no_cache_input_usd - input_usd, null) as saved_usd,
    cache_read_tokens / nullif(prompt_tokens, 0) as token_hit_rate
from sums;

comment on view billed_usage is
'One row per UTC day, provider and model: cache use and savings by the providers'' reports alone.';
comment on column billed_usage.day is 'Day in UTC.';
comment on column billed_usage.provider is 'Who bills the calls.';
comment on column billed_usage.model is 'The model. Null where the report does not say.';
comment on column billed_usage.prompt_tokens is
'All input. With only a cost report, tokens are worked out from its dollars.';
comment on column billed_usage.uncached_tokens is 'Input billed at the plain rate.';
comment on column billed_usage.cache_read_tokens is 'Input read from the cache.';
comment on column billed_usage.cache_write_tokens is 'Input written to the cache.';
comment on column billed_usage.output_tokens is 'Output, reasoning included.';
comment on column billed_usage.uncached_usd is 'Cost of the uncached input.';
comment on column billed_usage.read_usd is 'Cost of the cache reads.';
comment on column billed_usage.write_usd is 'Cost of the cache writes.';
comment on column billed_usage.write_premium_usd is 'What the writes cost beyond plain input.';
comment on column billed_usage.input_usd is 'Uncached + reads + writes.';
comment on column billed_usage.output_usd is 'Cost of the output.';
comment on column billed_usage.search_usd is 'Cost of server-side web searches.';
comment on column billed_usage.total_usd is
'All that was billed. With only a usage report, dollars are at our prices.';
comment on column billed_usage.no_cache_input_usd is
'What the input would have cost with no caching.';
comment on column billed_usage.saved_usd is 'No-cache cost less input cost. Null if unpriced.';
comment on column billed_usage.token_hit_rate is 'cache_read_tokens over prompt_tokens.';
