-- The findings, each with the standing that decides which total it is in.
create or replace view report_findings as
select
    *,
    local_day(began_at) as began_on,
    case
        when kind = 'too_small' then 'small'
        when saving_usd is null then 'unpriced'
        else confidence
    end as standing
from findings;
