-- The batch's requests, with the columns that linking needs.
create or replace temp view batch_requests as
with named as (
    select
        * replace (model_name(model) as model),
        model as stored_model
    from day_files
)

select
    request_key,
    request_id,
    started_at,
    provider,
    workload,
    account,
    geo,
    tier,
    layer,
    session_id,
    agent_id,
    deployment,
    region,
    prompt_tokens,
    context_tokens,
    cache_read_tokens,
    cache_write_tokens,
    prefix_id,
    prefix_tokens,
    latency_ms,
    ttft_ms,
    miss_reason,
    missed_tokens,
    is_after_compaction,
    client_version,
    model,
    stored_model,
    coalesce(write_1h_tokens + write_12h_tokens, 0)::integer as long_write_tokens,
    prompt is not null as has_blocks
from with_write_ttls(named);
