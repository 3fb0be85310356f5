create or replace view reuse as
select
    request_id,
    started_at,
    local_day(started_at) as day,
    workload,
    provider,
    model,
    session_id,
    agent_id,
    deployment,
    longest_name as prefix_id,
    if(evidence = 'provider', if(is_conversation, 'session', 'none'), evidence) as evidence,
    caching,
    previous_request_id,
    gap_seconds,
    if(turn_gap_ms = -1, gap_ms, turn_gap_ms) / 1000 as turn_gap_seconds,
    ttl_seconds,
    prompt_tokens,
    cache_read_tokens,
    cache_write_tokens,
    nullif(to_tokens, 0) as expected_tokens,
    greatest(to_tokens - coalesce(unreadable_tokens, 0), 0) as predicted_read_tokens
from named_links(linked_requests);

comment on view reuse is
'One row per request: the earlier request that it repeats most of, and what it could have read.';
comment on column reuse.request_id is 'The request.';
comment on column reuse.started_at is 'Start of the request in UTC.';
comment on column reuse.day is 'Day of the request in the chosen time zone.';
comment on column reuse.workload is 'The application.';
comment on column reuse.provider is 'Who bills the call.';
comment on column reuse.model is 'The serving model.';
comment on column reuse.session_id is 'The conversation, if logged.';
comment on column reuse.agent_id is 'The subagent or side call, if any.';
comment on column reuse.deployment is 'The deployment that a gateway chose.';
comment on column reuse.prefix_id is 'The prefix or conversation that the request belongs to.';
comment on column reuse.evidence is
'What the link rests on: body, key, session, tokens or assumed. none if there is no link.';
comment on column reuse.caching is
'on, off, automatic (the provider caches without logging writes), unknown or untimed.';
comment on column reuse.previous_request_id is 'The request whose prompt it should match furthest.';
comment on column reuse.gap_seconds is 'Time since that request, start to start.';
comment on column reuse.turn_gap_seconds is
'Time since the turn before in the same session and agent, on any model.';
comment on column reuse.ttl_seconds is 'The TTL then in force for that prefix.';
comment on column reuse.prompt_tokens is 'All input.';
comment on column reuse.cache_read_tokens is 'Input read from the cache.';
comment on column reuse.cache_write_tokens is 'Input written to the cache.';
comment on column reuse.expected_tokens is 'Tokens that a cache with no limits would have held.';
comment on column reuse.predicted_read_tokens is
'Tokens that the published rules say were readable.';
