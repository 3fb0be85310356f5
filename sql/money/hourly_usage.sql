-- Other totals are sums of this view, so that a report reads the requests once.
create or replace view hourly_usage as
select * from stored_hours;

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
