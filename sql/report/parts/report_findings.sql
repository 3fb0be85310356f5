-- The recommended changes. Only those that are firm and worth making are added up, and they lead.
create or replace view report_findings as
select
    *,
    case
        when kind = 'too_small' then 'small'
        when saving_usd is null then 'unpriced'
        else confidence
    end as standing
from findings
order by
    list_position(['firm', 'weak', 'unpriced', 'small'], standing),
    saving_30d_usd desc,
    workload asc,
    model asc,
    kind asc;
