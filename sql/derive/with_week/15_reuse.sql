-- The stored form of `reuse`: one row per request.
create or replace temp view reuse as
select
    request_id,
    started_at,
    provider,
    model,
    workload,
    geo,
    tier,
    layer,
    deployment,
    prompt_tokens,
    context_tokens,
    cache_read_tokens,
    cache_write_tokens,
    long_write_tokens,
    caching,
    evidence,
    previous_request_id,
    gap_seconds,
    turn_gap_seconds,
    is_long_enough,
    cacheable_tokens,
    head_tokens,
    sent_tokens,
    session_id,
    agent_id,
    prefix_id,
    ttl_seconds,
    expected_tokens,
    predicted_read_tokens,
    is_shared,
    prefix_tokens is not null as has_stated_size,
    coalesce(deployment, region) is not null as has_place,
    -- A link made from a call's own read cannot test the model.
    is_caching(caching) and coalesce(
        has_blocks or is_thread(kind) or kind = 'key',
        read_tokens = 0 and (is_conversation or prefix_key is not null)
    ) as is_testable,
    -- Every entry is pinged to the end of the idle time, less the pings that a return saves.
    keepalive_pings() * cacheable_tokens - coalesce(spared_ping_tokens, 0) as ping_tokens,
    day_number
from outcomes(batch_requests);
