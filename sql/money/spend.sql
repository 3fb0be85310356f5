create or replace view spend as
select
    day,
    account,
    provider,
    model,
    workload,
    sum(requests)::bigint as requests,
    sum(unpriced_requests)::bigint as unpriced_requests,
    sum(unpriced_tokens)::bigint as unpriced_tokens,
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
    sum(logged_usd) as logged_usd,
    team,
    sum(doubtful_usd) as doubtful_usd
from hourly_usage
group by all;

comment on view spend is
'One row per day, account, provider, model, workload and team: what to hold against an invoice.';
comment on column spend.day is 'Day in the chosen time zone. Null for requests with no time.';
comment on column spend.account is 'Account or workspace.';
comment on column spend.provider is 'Who bills the calls.';
comment on column spend.model is 'The serving model.';
comment on column spend.workload is 'The application that made the calls.';
comment on column spend.team is 'The team that is charged.';
comment on column spend.requests is 'Number of requests.';
comment on column spend.unpriced_requests is 'Requests with no price, which the dollars leave out.';
comment on column spend.unpriced_tokens is 'Input of the requests with no price.';
comment on column spend.prompt_tokens is 'All input: uncached + read + written.';
comment on column spend.uncached_tokens is 'Input billed at the plain rate.';
comment on column spend.cache_read_tokens is 'Input read from the cache. Null if not logged.';
comment on column spend.cache_write_tokens is 'Input written to the cache. Null if not logged.';
comment on column spend.write_5m_tokens is 'Writes kept for 5 minutes.';
comment on column spend.write_1h_tokens is 'Writes kept for 1 hour.';
comment on column spend.write_30m_tokens is 'Writes kept for 30 minutes.';
comment on column spend.write_12h_tokens is 'Writes kept for 12 hours.';
comment on column spend.output_tokens is 'Output, reasoning included.';
comment on column spend.uncached_usd is 'Cost of the uncached input.';
comment on column spend.read_usd is 'Cost of the cache reads.';
comment on column spend.write_usd is 'Cost of the cache writes.';
comment on column spend.write_premium_usd is 'What the writes cost beyond plain input.';
comment on column spend.input_usd is 'Uncached + reads + writes. Null if unpriced.';
comment on column spend.output_usd is 'Cost of the output.';
comment on column spend.search_usd is 'Cost of server-side web searches.';
comment on column spend.total_usd is 'Input + output + searches.';
comment on column spend.no_cache_input_usd is 'What the input would have cost with no caching.';
comment on column spend.saved_usd is
'No-cache cost less input cost. Can be negative. Null if cache use is not logged.';
comment on column spend.unlogged_write_usd is
'The most that writes which the log does not show could add to the cost.';
comment on column spend.doubtful_usd is 'Dollars that the records themselves put in doubt.';
comment on column spend.logged_usd is 'The cost that the log itself states.';
