-- The rows that a provider's summary rests on: those of its most complete days.
create or replace view invoice_rows as
with graded as (
    select
        *,
        coalesce(computed_usd, 0) + missing_traffic_usd as expected_usd,
        (
            not is_partial,
            billed_usd is not null,
            bool_or(is_tokens and missing_traffic_usd is not null) over (partition by provider, day)
        ) as grade
    from bill_rows
)

select * exclude (grade)
from graded
qualify grade = max(grade) over (partition by provider);
