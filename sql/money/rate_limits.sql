create or replace view rate_limits as
with minutes as (
    select
        date_trunc('minute', started_at) as minute,
        account,
        provider,
        model,
        count(*) as requests,
        sum(prompt_tokens)::bigint as prompt_tokens,
        sum(cache_read_tokens)::bigint as cache_read_tokens,
        sum(output_tokens)::bigint as output_tokens
    from requests
    where started_at is not null
    group by all
)

select
    minutes.minute,
    local_day(minutes.minute) as day,
    minutes.account,
    minutes.provider,
    minutes.model,
    minutes.requests,
    minutes.prompt_tokens,
    if(cache_rules.reads_count_against_limit, 0, minutes.cache_read_tokens) as exempt_tokens,
    minutes.prompt_tokens - coalesce(exempt_tokens, 0)
    + coalesce(minutes.output_tokens * quotas.output_weight, 0) as counted_tokens,
    token_limit(minutes.account, quotas.pool) as limit_tokens,
    1 - sum(counted_tokens) over in_pool / limit_tokens as headroom_share,
    quotas.pool,
    (sum(counted_tokens) over in_pool)::bigint as pool_tokens
from minutes
left join quotas
    on
        minutes.provider is not distinct from quotas.provider
        and minutes.model is not distinct from quotas.model
left join cache_rules
    on
        minutes.provider is not distinct from cache_rules.provider
        and minutes.model is not distinct from cache_rules.model
window in_pool as (partition by minutes.minute, minutes.account, minutes.provider, quotas.pool);

comment on view rate_limits is
'One row per minute, account, provider and model: input tokens against the rate limit.';
comment on column rate_limits.minute is 'Start of the minute in UTC.';
comment on column rate_limits.day is 'Day in the chosen time zone.';
comment on column rate_limits.account is 'Account or workspace.';
comment on column rate_limits.provider is 'Who bills the calls.';
comment on column rate_limits.model is 'The serving model.';
comment on column rate_limits.requests is 'Number of requests.';
comment on column rate_limits.prompt_tokens is 'All input: uncached + read + written.';
comment on column rate_limits.exempt_tokens is
'Cache reads that the limit does not count. Null if not logged.';
comment on column rate_limits.counted_tokens is
'What counts against the limit. On Bedrock that includes output, 1 to 15 times by model.';
comment on column rate_limits.pool is 'The models that share this limit. Usually just the one.';
comment on column rate_limits.pool_tokens is 'counted_tokens of all models in the pool.';
comment on column rate_limits.limit_tokens is
'Input tokens per minute allowed, from the config. Else null.';
comment on column rate_limits.headroom_share is
'Share of the limit that the pool left. Negative when it is exceeded.';
