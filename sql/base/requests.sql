create or replace view requests as
with selected as ( -- noqa: ST03
    select
        * exclude (prompt) replace (
            workload_name(workload) as workload,
            model_name(model) as model,
            team_name(workload, team) as team
        )
    from stored_requests
    where is_selected(started_at, workload, provider, model) and is_team_chosen(workload, team)
)

select
    *, -- noqa: AM04
    local_day(started_at) as day
from with_write_ttls(selected);

comment on view requests is
'One row per billed model call. Null means that the log did not say, which is not zero.';
comment on column requests.day is 'Day in the chosen time zone. Null for requests with no time.';
