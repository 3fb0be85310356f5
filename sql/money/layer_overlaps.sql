create or replace view layer_overlaps as
select
    costs.day,
    costs.workload,
    costs.provider,
    costs.model,
    costs.layer,
    stored_copies.layers,
    count(*) as requests,
    sum(len(string_split(stored_copies.layers, ',')) - 1)::bigint as extra_requests,
    sum((len(string_split(stored_copies.layers, ',')) - 1) * costs.total_usd) as extra_usd
from stored_copies
inner join costs using (request_id)
group by all;

comment on view layer_overlaps is
'One row per day, workload, model and layer whose requests were logged twice, and count once.';
comment on column layer_overlaps.day is 'Day in the chosen time zone.';
comment on column layer_overlaps.workload is 'The application that made the calls.';
comment on column layer_overlaps.provider is 'Who bills the calls.';
comment on column layer_overlaps.model is 'The serving model.';
comment on column layer_overlaps.layer is 'The layer whose id the requests go by.';
comment on column layer_overlaps.layers is 'All layers that logged these requests.';
comment on column layer_overlaps.requests is 'Requests that several layers logged.';
comment on column layer_overlaps.extra_requests is 'Copies of them, which no total includes.';
comment on column layer_overlaps.extra_usd is 'What the copies would have added to the totals.';
