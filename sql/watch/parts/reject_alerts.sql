-- One row per day on which ingest could not read a file, or rejected too many of the new records.
-- Rejects have no time of their own, so this goes by the day of the ingest.
create or replace view reject_alerts as
-- What was read again and found whole is no longer among the rejects.
with remaining as (
    select
        count(*) as record_count,
        -- A file that breaks off leaves one reject, however many records were behind it.
        count(distinct source) filter (
            line = 0 or regexp_matches(reason, 'the (\w+ )?file|from here on')
        ) as file_count
    from rejects
),

days as (
    select
        local_day(finished_at) as day,
        min(finished_at) as began_at,
        max(finished_at) > max(max(finished_at)) over () - interval 12 hour as is_open,
        sum(new_records) as whole,
        least(sum(new_rejected), any_value(record_count)) as number,
        least(sum(unreadable_files + new_rejected), any_value(file_count)) > 0 as has_lost_files,
        sum(files) = sum(unrecognised_files) as is_all_unrecognised
    from ingest_runs
    cross join remaining
    where files > 0
    group by day
)

select
    day,
    'rejects' as kind,
    began_at,
    is_open,
    number,
    whole,
    number / whole as share,
    number > whole * settings.max_reject_share as has_many,
    [
        if(has_lost_files, 'lost_files', null),
        if(has_many, 'rejects', null),
        if(is_all_unrecognised, 'unrecognised', 'rejects_step')
    ] as sentences
from days
cross join settings
where has_lost_files or has_many or is_all_unrecognised;
