create or replace view strays as
select
    request_id,
    started_at,
    workload_name(workload) as workload,
    source,
    line
from stored_strays
where is_chosen(workload, provider, model) and is_team_chosen(workload, team);

comment on view strays is
'One row per request dated far from all other traffic. Reports and alerts pass over these.';
comment on column strays.request_id is 'The request.';
comment on column strays.started_at is 'The start that the log gives, in UTC.';
comment on column strays.workload is 'The application that made the call.';
comment on column strays.source is 'The log file.';
comment on column strays.line is 'Line in that file on which the record starts, from 1.';
