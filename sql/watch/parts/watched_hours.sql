-- One row per hour, workload and model, from the start of the store to the end of the window.
create or replace view watched_hours as
select
    all_hours.*,
    local_day(hour) as day,
    -- Hours are alike in their model, in whether cache fields are logged, and in their volume.
    hash(provider, model, known_requests >= requests * 0.9) as kind,
    floor(log2(greatest(known_requests, 1)))::integer as band
from all_hours
cross join settings
where hour is null or last_at between settings.data_since and settings.data_until;
