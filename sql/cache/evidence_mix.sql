create or replace view evidence_mix as
with parts as (
    select
        * replace (if(evidence = 'provider', 'session', evidence) as evidence),
        -- A request's last part ends where its prompt does.
        requests * end_tokens as prompt_tokens
    from link_totals
    where part = 'tail'
)

select
    workload,
    provider,
    model,
    evidence,
    sum(requests)::bigint as requests,
    sum(prompt_tokens)::bigint as prompt_tokens
from parts
group by all;

comment on view evidence_mix is
'One row per workload, model and kind of evidence: what the links between requests rest on.';
comment on column evidence_mix.workload is 'The application.';
comment on column evidence_mix.provider is 'Who bills the calls.';
comment on column evidence_mix.model is 'The serving model.';
comment on column evidence_mix.evidence is
'body, key, session, tokens or assumed. none for first sights and untimed requests.';
comment on column evidence_mix.requests is 'Requests linked in this way.';
comment on column evidence_mix.prompt_tokens is 'Their input.';
