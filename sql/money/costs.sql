create or replace view costs as
select
    request_id,
    started_at,
    day,
    workload,
    provider,
    model,
    account,
    team,
    deployment,
    session_id,
    user, -- noqa: AL03
    tier,
    geo,
    layer,
    prompt_tokens,
    uncached_tokens,
    cache_read_tokens,
    cache_write_tokens,
    write_5m_tokens,
    write_1h_tokens,
    write_30m_tokens,
    write_12h_tokens,
    output_tokens,
    uncached_usd,
    read_usd,
    write_usd,
    write_usd - coalesce(cache_write_tokens, 0) * input_rate * scale as write_premium_usd,
    input_usd,
    output_usd,
    search_usd,
    coalesce(billed_usd, listed_usd) as total_usd,
    no_cache_input_usd,
    saved_usd,
    if(cache_write_tokens is null, uncached_tokens, 0)
    * (write_rate - input_rate) as unlogged_write_usd,
    logged_usd,
    greatest(
        coalesce(doubtful_tokens, 0) * input_rate,
        case
            when logged_usd > 0 and billed_usd is null and listed_output_usd is not null
                then disagreement(logged_usd, listed_usd, listed_usd * list_multiple)
        end
    ) as doubtful_usd,
    coalesce(flag, if(doubtful_usd > 0, 'the logged cost differs from ours', null)) as flag
from with_costs(requests);

comment on view costs is
'One row per request: what it cost, and what caching saved. Dollars are null if it has no price.';
comment on column costs.request_id is 'The request.';
comment on column costs.started_at is 'Start of the request in UTC.';
comment on column costs.day is 'Day in the chosen time zone. Null for requests with no time.';
comment on column costs.workload is 'The application that made the calls.';
comment on column costs.provider is 'Who bills the calls.';
comment on column costs.model is 'The serving model.';
comment on column costs.account is 'Account or workspace.';
comment on column costs.team is 'The team that is charged.';
comment on column costs.deployment is 'The deployment that a gateway chose.';
comment on column costs.session_id is 'The conversation.';
comment on column costs.user is 'The end user or caller.';
comment on column costs.tier is 'Service tier served.';
comment on column costs.geo is 'Priced geography.';
comment on column costs.layer is 'Who logged the calls.';
comment on column costs.prompt_tokens is 'All input: uncached + read + written.';
comment on column costs.uncached_tokens is 'Input billed at the plain rate.';
comment on column costs.cache_read_tokens is 'Input read from the cache. Null if not logged.';
comment on column costs.cache_write_tokens is 'Input written to the cache. Null if not logged.';
comment on column costs.write_5m_tokens is 'Writes kept for 5 minutes.';
comment on column costs.write_1h_tokens is 'Writes kept for 1 hour.';
comment on column costs.write_30m_tokens is 'Writes kept for 30 minutes.';
comment on column costs.write_12h_tokens is 'Writes kept for 12 hours.';
comment on column costs.output_tokens is 'Output, reasoning included.';
comment on column costs.uncached_usd is 'Cost of the uncached input.';
comment on column costs.read_usd is 'Cost of the cache reads.';
comment on column costs.write_usd is 'Cost of the cache writes.';
comment on column costs.write_premium_usd is 'What the writes cost beyond plain input.';
comment on column costs.input_usd is 'Uncached + reads + writes. Null if unpriced.';
comment on column costs.output_usd is 'Cost of the output.';
comment on column costs.search_usd is 'Cost of server-side web searches.';
comment on column costs.total_usd is 'Input + output + searches. On OpenRouter, the cost logged.';
comment on column costs.no_cache_input_usd is 'What the input would have cost with no caching.';
comment on column costs.saved_usd is
'No-cache cost less input cost. Can be negative. Null if cache use is not logged.';
comment on column costs.unlogged_write_usd is
'The most that writes which the log does not show could add to the cost.';
comment on column costs.doubtful_usd is
'Dollars in doubt: for tokens that may be misread, or because the logged cost differs from ours.';
comment on column costs.flag is 'What was doubtful in the record, and how it was read.';
comment on column costs.logged_usd is 'The cost that the log itself states.';
