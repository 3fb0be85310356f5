create or replace view gaps as
select
    request_id,
    previous_request_id,
    prefix_id,
    part,
    tokens,
    end_tokens,
    read_tokens,
    gap_seconds,
    evidence,
    started_at,
    workload_name(workload) as workload,
    provider,
    model_name(model) as model
from stored_gaps
where is_selected(started_at, workload, provider, model);

comment on view gaps is
'One row per request and stretch of its prompt that an earlier request also sent, within 7 days.';
comment on column gaps.request_id is 'The request.';
comment on column gaps.previous_request_id is
'The last request on the same account and model that sent the stretch.';
comment on column gaps.prefix_id is 'The prefix that the stretch belongs to.';
comment on column gaps.part is 'head (shared by conversations), conversation or prefix.';
comment on column gaps.tokens is 'Size of the stretch.';
comment on column gaps.end_tokens is 'Where in the prompt the stretch ends.';
comment on column gaps.read_tokens is 'Part of the stretch that was read. Null if not logged.';
comment on column gaps.gap_seconds is 'Time since the previous request, start to start.';
comment on column gaps.evidence is
'body, key, session, tokens (finds hits and loses some misses) or assumed (an upper bound).';
comment on column gaps.started_at is 'Start of the request in UTC.';
comment on column gaps.workload is 'The application.';
comment on column gaps.provider is 'Who bills the call.';
comment on column gaps.model is 'The serving model.';
