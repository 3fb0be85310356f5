-- One row per provider and UTC day that a report covers, with the report that gives its tokens.
create or replace view billed_days as
with reports as (
    select
        provider,
        started_at::date as day,
        report,
        min(started_at) as since,
        max(ended_at) as until,
        bool_or(is_partial) as is_partial,
        bool_or(is_disputed) as is_disputed,
        count(tokens) > 0 as has_tokens,
        -- A reply that was not grouped by model is held against all models together.
        count(*) filter (where tokens > 0 and model is null and kind != 'search') = 0 as has_models
    from stored_bills
    group by provider, day, report
    -- The hours of part of a day cannot be held against a cost report's whole day.
    qualify until - since = max(until - since) over (partition by provider, day)
)

select
    provider,
    day,
    min(since) as since,
    max(until) as until,
    bool_or(is_partial) as is_partial,
    bool_or(is_disputed) as is_disputed,
    list(report) as reports,
    bool_or(report = 'cost') as has_cost,
    bool_and(has_models) as has_models,
    max(report) filter (where report = 'usage' or has_tokens) as counted_by
from reports
group by provider, day;
