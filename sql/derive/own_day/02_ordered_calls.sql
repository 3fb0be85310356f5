-- One row per timed request, reduced to what decides whether it shares a cache with another.
create or replace temp table ordered_calls as
with sized as (
    select
        batch_requests.*,
        cache_rules.* exclude (provider, model),
        -- With server tools the counts add up several passes over one prompt.
        coalesce(batch_requests.context_tokens, batch_requests.prompt_tokens) as size_tokens,
        least(coalesce(batch_requests.cache_read_tokens, 0), size_tokens) as read_tokens,
        epoch_us(batch_requests.started_at) as started_us
    from batch_requests
    inner join cache_rules
        on
            batch_requests.provider is not distinct from cache_rules.provider
            and batch_requests.model is not distinct from cache_rules.model
    where batch_requests.started_at is not null
),

classified as (
    select
        *,
        case
            when cache_read_tokens is null then 'unknown'
            when cache_write_tokens > 0 then 'on'
            when cache_write_tokens is null and mechanism = 'marked' and read_tokens = 0
                then 'unknown'
            -- The provider fills the cache without saying so in the log.
            when cache_write_tokens is null or mechanism = 'automatic'
                then if(read_tokens > 0 or size_tokens >= min_tokens, 'automatic', 'off')
            when read_tokens > 0 then 'on'
            else 'off'
        end::caching_state as caching
    from sized
),

reduced as (
    select
        request_key,
        request_id,
        started_us,
        (started_us // 86400000000)::integer as day_number,
        -- The latest moment at which the response can have begun. Some clocks tick in seconds.
        started_us + greatest(coalesce(ttft_ms, latency_ms, 2000) * 1000, 1)::bigint as ready_us,
        ttft_ms is not null as is_ready_logged,
        -- Two layers that log the same calls must not look like each other's repeats.
        hash(layer, account, provider, model) as scope_key,
        hash(workload) as workload_key,
        hash(scope_key, workload_key, agent_id is null) as stream_key,
        hash(deployment, region) as place_key,
        if(session_id is null, null, hash(layer, workload_key, session_id, agent_id)) as thread_key,
        if(prefix_id is null or has_blocks, null, hash(prefix_id)) as prefix_key,
        hash(client_version) as version_key,
        has_blocks,
        coalesce(is_after_compaction, false) as is_after_compaction,
        caching,
        mechanism != 'none' as can_cache,
        size_tokens::integer as size_tokens,
        read_tokens::integer as read_tokens,
        prefix_tokens::integer as prefix_tokens,
        -- The part of the prompt that is in the cache afterwards, or would be with caching on.
        case caching
            when 'on' then least(read_tokens + cache_write_tokens, size_tokens)
            when 'automatic' then greatest(read_tokens, rounded_down(size_tokens, step_tokens))
            else size_tokens
        end::integer as cached_tokens,
        long_write_tokens,
        default_ttl_seconds::integer as short_ttl_seconds,
        if(default_ttl_seconds = 1800, 43200, 3600) as long_ttl_seconds,
        min_tokens::integer as min_tokens,
        if(caching = 'automatic', step_tokens, 1)::integer as step_tokens,
        interval_tokens::integer as interval_tokens,
        lookback_blocks::integer as lookback_blocks
    from classified
)

select
    -- Within one tick of the log's clock, a writer comes before its readers.
    day_number::bigint * ids_per_day()
    + row_number() over (order by started_us, read_tokens, size_tokens, request_id) as call_id,
    *
from reduced;
