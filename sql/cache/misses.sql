create or replace view misses as
-- Grouping tells DuckDB that keys are unique, so it drops the join where the id is not asked for.
with ids as (
    select
        request_key as previous_key,
        any_value(request_id) as previous_request_id
    from request_ids
    where request_key in (select stored_losses.previous_key from stored_losses)
    group by request_key
)

select
    request_id,
    cause,
    detail,
    lost_tokens::bigint as lost_tokens,
    lost_usd,
    if(evidence = 'provider' and cause = 'expired', 'session', evidence) as evidence,
    sign,
    previous_request_id,
    gap_seconds,
    started_at,
    local_day(started_at) as day,
    workload,
    provider,
    model,
    deployment,
    team,
    factor,
    is_guess
from priced_losses
left join ids using (previous_key);

comment on view misses is
'One row per request and cause: tokens that it was expected to read and did not.';
comment on column misses.request_id is 'The request. Give it to `cachetally explain`.';
comment on column misses.cause is
'model_switched, compacted, too_short, not_enabled, expired, prefix_changed, breakpoint, '
'rerouted, concurrent, best_effort or unexplained.';
comment on column misses.detail is
'For prefix_changed: timestamp, random_id, nonce, tool_order, key_order, tools, system, '
'history or settings; null where only counts show it. For breakpoint: after_varying_content, '
'beyond_lookback, unmarked or growing_message. For not_enabled: markers_dropped.';
comment on column misses.lost_tokens is 'Tokens lost to this cause.';
comment on column misses.lost_usd is
'What was paid for them, less their read price. A ceiling, not a saving. Null if unpriced.';
comment on column misses.evidence is 'body, key, session, tokens, assumed or provider.';
comment on column misses.sign is
'How counts alone showed the cause: version (of the agent), shrank, fell_back (to the head), '
'always_rewritten or marked_too_late.';
comment on column misses.previous_request_id is 'The request that it should have matched.';
comment on column misses.gap_seconds is 'Time since that request, start to start.';
comment on column misses.started_at is 'Start of the request in UTC.';
comment on column misses.day is 'Day of the request in the chosen time zone.';
comment on column misses.workload is 'The application.';
comment on column misses.provider is 'Who bills the call.';
comment on column misses.model is 'The serving model.';
comment on column misses.deployment is 'The deployment that a gateway chose.';
comment on column misses.team is 'The team that is charged.';
comment on column misses.factor is
'What came before the miss and goes with misses beyond chance. See `miss_factors`.';
comment on column misses.is_guess is
'True if the link or the cause is a guess from token counts, and not evidence.';
