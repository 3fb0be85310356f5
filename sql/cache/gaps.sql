create or replace view gaps as
select
    request_id,
    previous_request_id,
    part_name as prefix_id,
    part,
    to_tokens - from_tokens as tokens,
    to_tokens as end_tokens,
    if(caching = 'unknown', null, greatest(least(read_tokens, to_tokens) - from_tokens, 0))
        as read_tokens,
    gap_seconds,
    if(evidence = 'provider', 'session', evidence) as evidence,
    started_at,
    workload,
    provider,
    model
from named_links(linked_parts)
where is_sent;

comment on view gaps is
'One row per request and part of its prompt that an earlier request also sent, within 7 days. '
'A request that came back within 5 minutes and read all that it repeats has a single part.';
comment on column gaps.request_id is 'The request.';
comment on column gaps.previous_request_id is
'The last request on the same account and model that sent the part.';
comment on column gaps.prefix_id is 'The prefix that the part belongs to.';
comment on column gaps.part is 'head (shared by conversations), conversation or prefix.';
comment on column gaps.tokens is 'Size of the part.';
comment on column gaps.end_tokens is 'Where in the prompt the part ends.';
comment on column gaps.read_tokens is 'How much of it was read. Null if not logged.';
comment on column gaps.gap_seconds is 'Time since the previous request, start to start.';
comment on column gaps.evidence is
'body, key, session, tokens (finds hits and loses some misses) or assumed (an upper bound).';
comment on column gaps.started_at is 'Start of the request in UTC.';
comment on column gaps.workload is 'The application.';
comment on column gaps.provider is 'Who bills the call.';
comment on column gaps.model is 'The serving model.';
