-- The plan in its order, each finding with the standing that decides which total it is in.
create or replace view report_findings as
select
    *,
    null::timestamp as began_at,
    null::double as low_30d_usd,
    null::double as high_30d_usd,
    null::varchar as cause,
    case
        when kind = 'too_small' then 'small'
        when saving_usd is null then 'unpriced'
        else confidence
    end as standing
from findings
order by list_position(['firm', 'weak', 'unpriced', 'small'], standing), saving_30d_usd desc;
