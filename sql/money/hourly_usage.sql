-- Other totals are sums of this view, so that a report reads the requests once.
create or replace view hourly_usage as
select
    date_trunc('hour', started_at) as hour,
    day,
    workload,
    provider,
    model,
    account,
    team,
    deployment,
    count(*) as requests,
    count(cache_read_tokens) as known_requests,
    count(nullif(cache_read_tokens, 0)) as hit_requests,
    count(nullif(cache_write_tokens, 0)) as write_requests,
    count(flag) as flagged_requests,
    count(*) - count(input_usd) as unpriced_requests,
    sum(if(cache_read_tokens is null, 0, prompt_tokens))::bigint as known_prompt_tokens,
    sum(if(input_usd is null, prompt_tokens, 0))::bigint as unpriced_tokens,
    sum(prompt_tokens)::bigint as prompt_tokens,
    sum(uncached_tokens)::bigint as uncached_tokens,
    sum(cache_read_tokens)::bigint as cache_read_tokens,
    sum(cache_write_tokens)::bigint as cache_write_tokens,
    sum(write_5m_tokens)::bigint as write_5m_tokens,
    sum(write_1h_tokens)::bigint as write_1h_tokens,
    sum(write_30m_tokens)::bigint as write_30m_tokens,
    sum(write_12h_tokens)::bigint as write_12h_tokens,
    sum(output_tokens)::bigint as output_tokens,
    sum(uncached_usd) as uncached_usd,
    sum(read_usd) as read_usd,
    sum(write_usd) as write_usd,
    sum(write_premium_usd) as write_premium_usd,
    sum(input_usd) as input_usd,
    sum(output_usd) as output_usd,
    sum(search_usd) as search_usd,
    sum(total_usd) as total_usd,
    sum(no_cache_input_usd) as no_cache_input_usd,
    sum(saved_usd) as saved_usd,
    sum(unlogged_write_usd) as unlogged_write_usd,
    sum(doubtful_usd) as doubtful_usd,
    sum(logged_usd) as logged_usd,
    min(started_at) as first_at,
    max(started_at) as last_at
from costs
group by all;

comment on view hourly_usage is
'One row per hour, workload, provider, model, account, team and deployment: tokens and dollars.';
comment on column hourly_usage.hour is 'Start of the hour in UTC. Null for requests with no time.';
comment on column hourly_usage.day is
'Day in the chosen time zone. Null for requests with no time.';
comment on column hourly_usage.workload is 'The application that made the calls.';
comment on column hourly_usage.provider is 'Who bills the calls.';
comment on column hourly_usage.model is 'The serving model.';
comment on column hourly_usage.account is 'Account or workspace.';
comment on column hourly_usage.team is 'The team that is charged.';
comment on column hourly_usage.deployment is 'The deployment that a gateway chose.';
comment on column hourly_usage.requests is 'Number of requests.';
comment on column hourly_usage.known_requests is 'Requests whose log states the cache reads.';
comment on column hourly_usage.hit_requests is 'Requests that read anything from the cache.';
comment on column hourly_usage.write_requests is 'Requests that wrote to the cache.';
comment on column hourly_usage.flagged_requests is 'Requests whose record was doubtful.';
comment on column hourly_usage.unpriced_requests is
'Requests with no price, which the dollars leave out.';
comment on column hourly_usage.known_prompt_tokens is
'Input of the requests whose log states the cache reads.';
comment on column hourly_usage.unpriced_tokens is 'Input of the requests with no price.';
comment on column hourly_usage.prompt_tokens is 'All input: uncached + read + written.';
comment on column hourly_usage.uncached_tokens is 'Input billed at the plain rate.';
comment on column hourly_usage.cache_read_tokens is
'Input read from the cache. Null if not logged.';
comment on column hourly_usage.cache_write_tokens is
'Input written to the cache. Null if not logged.';
comment on column hourly_usage.write_5m_tokens is 'Writes kept for 5 minutes.';
comment on column hourly_usage.write_1h_tokens is 'Writes kept for 1 hour.';
comment on column hourly_usage.write_30m_tokens is 'Writes kept for 30 minutes.';
comment on column hourly_usage.write_12h_tokens is 'Writes kept for 12 hours.';
comment on column hourly_usage.output_tokens is 'Output, reasoning included.';
comment on column hourly_usage.uncached_usd is 'Cost of the uncached input.';
comment on column hourly_usage.read_usd is 'Cost of the cache reads.';
comment on column hourly_usage.write_usd is 'Cost of the cache writes.';
comment on column hourly_usage.write_premium_usd is 'What the writes cost beyond plain input.';
comment on column hourly_usage.input_usd is 'Uncached + reads + writes. Null if unpriced.';
comment on column hourly_usage.output_usd is 'Cost of the output.';
comment on column hourly_usage.search_usd is 'Cost of server-side web searches.';
comment on column hourly_usage.total_usd is 'Input + output + searches.';
comment on column hourly_usage.no_cache_input_usd is
'What the input would have cost with no caching.';
comment on column hourly_usage.saved_usd is
'No-cache cost less input cost. Can be negative. Null if cache use is not logged.';
comment on column hourly_usage.unlogged_write_usd is
'The most that writes which the log does not show could add to the cost.';
comment on column hourly_usage.doubtful_usd is 'Dollars that the records themselves put in doubt.';
comment on column hourly_usage.logged_usd is 'The cost that the log itself states.';
comment on column hourly_usage.first_at is 'Start of the first request in UTC.';
comment on column hourly_usage.last_at is 'Start of the last request in UTC.';
