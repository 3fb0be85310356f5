-- One row per day on which an ingest could not read a file, or rejected too many of its new
-- records. Rejects have no time of their own, so this goes by the day of the ingest.
create or replace view reject_alerts as
-- What was read again and found whole is no longer among the rejects.
with remaining as (
    select
        count(*) as record_count,
        count(*) filter (line = 0) as file_count
    from rejects
),

runs as (
    select
        ingest_runs.*,
        finished_at > max(finished_at) over () - interval 12 hour as is_last_night,
        least(new_rejected, record_count) as lost_records,
        lost_records > new_records * setting('max_reject_share') as has_many,
        least(unreadable_files, file_count) > 0 as has_lost_files
    from ingest_runs
    cross join remaining
    where files > 0
)

select
    local_day(finished_at) as day,
    'rejects' as kind,
    min(finished_at) as began_at,
    bool_or(is_last_night) as is_open,
    sum(lost_records) filter (has_many) as number,
    sum(new_records) filter (has_many) as whole,
    number / whole as share,
    [
        if(bool_or(has_lost_files), 'lost_files', null),
        if(bool_or(has_many), 'rejects', null),
        if(sum(files) = sum(unrecognised_files), 'unrecognised', 'rejects_step')
    ] as sentences
from runs
group by day
having bool_or(has_lost_files or has_many) or sum(files) = sum(unrecognised_files);
