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
    session_id,
    agent_id,
    deployment,
    prompt_tokens,
    context_tokens,
    cache_read_tokens,
    cache_write_tokens,
    long_write_tokens,
    caching,
    evidence,
    prefix_id,
    previous_request_id,
    gap_seconds,
    turn_gap_seconds,
    ttl_seconds,
    has_stated_size,
    has_place,
    is_shared,
    is_testable,
    is_long_enough,
    cacheable_tokens,
    head_tokens,
    sent_tokens,
    expected_tokens,
    predicted_read_tokens,
    ping_tokens,
    day_number
from judged_requests;

-- The few requests that missed, or that would under some policy, have the rest of the columns.
create or replace temp view setbacks as
select * exclude (session_id, agent_id, prefix_id, is_setback)
from judged_requests
where is_setback or (missed_tokens >= rounding_tokens() and turn_gap_seconds is null);
