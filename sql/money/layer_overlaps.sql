create or replace view layer_overlaps as
select
    costs.day,
    costs.workload,
    costs.provider,
    costs.model,
    costs.layer,
    array_to_string(open_copies.layers, ', ') as layers,
    count(*) as requests,
    count(*) filter (where open_copies.is_extra) as extra_requests,
    sum(if(open_copies.is_extra, costs.total_usd, 0)) as extra_usd
from open_copies
inner join costs on open_copies.request_id = costs.request_id
group by all;

comment on view layer_overlaps is
'One row per day, workload, model and layer whose calls another layer also logged and counts.';
comment on column layer_overlaps.day is 'Day in the chosen time zone.';
comment on column layer_overlaps.workload is 'The application that made the calls.';
comment on column layer_overlaps.provider is 'Who bills the calls.';
comment on column layer_overlaps.model is 'The serving model.';
comment on column layer_overlaps.layer is 'Who logged the calls.';
comment on column layer_overlaps.layers is
'All layers that logged these calls. Set analysis.layer to one of them.';
comment on column layer_overlaps.requests is 'Requests that another layer also logged.';
comment on column layer_overlaps.extra_requests is
'Those beyond the first copy of each call. The sum is the overcount.';
comment on column layer_overlaps.extra_usd is 'Cost of the extra requests.';
