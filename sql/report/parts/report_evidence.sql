-- One row per kind of evidence, the strongest first.
create or replace view report_evidence as
select
    evidence,
    sum(requests) as requests,
    sum(requests) / sum(sum(requests)) over () as share,
    sum(sum(requests)) over (
        partition by evidence in ('body', 'key', 'session')
    ) / sum(sum(requests)) over () as class_share
from evidence_mix
group by evidence
order by list_position(['body', 'key', 'session', 'tokens', 'assumed', 'none'], evidence);
