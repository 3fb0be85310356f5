-- The commonest reasons for rejecting a record, in the whole store, each with an example.
create or replace view report_rejects as
select
    reason,
    count(*) as records,
    min(struct_pack(source, line)) as example
from rejects
group by reason
order by records desc, reason asc
limit 5;
