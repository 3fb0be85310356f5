-- One row per day on which ingest could not read a file, or rejected too many records. Rejects
-- have no time of their own, so this goes by the day of the ingest.
create or replace view reject_alerts as
with runs as (
    select
        local_day(finished_at) as day,
        min(finished_at) as began_at,
        max(finished_at) as ended_at,
        sum(records) as day_records,
        sum(rejected) as day_rejected,
        sum(unreadable_files) as day_unreadable,
        sum(files) = sum(unrecognised_files) and sum(files) > 0 as is_all_unrecognised,
        max(ended_at) over () as last_run_at
    from ingest_runs
    group by day
),

-- What was read again and found whole is no longer among the rejects.
remaining as (
    select
        count(*) as record_count,
        -- A file that breaks off leaves one reject, however many records were behind it.
        count(distinct source) filter (
            line = 0 or regexp_matches(reason, 'the (\w+ )?file|from here on')
        ) as file_count
    from rejects
),

unresolved as (
    select
        runs.*,
        least(runs.day_rejected, remaining.record_count) as lost_records,
        least(runs.day_unreadable + runs.day_rejected, remaining.file_count) as lost_files,
        lost_records > runs.day_records * settings.max_reject_share as has_many_rejects
    from runs
    cross join remaining
    cross join settings
)

select
    day,
    'rejects' as kind,
    concat_ws(
        ' ',
        case
            when lost_files = 1 then 'A file could not be read in full.'
            when lost_files > 1 then format('{:,} files could not be read in full.', lost_files)
        end,
        case
            when has_many_rejects then format(
                '{:,} of {:,} records ({:.1f}%) were rejected.',
                lost_records, day_records, 100 * lost_records / day_records
            )
        end,
        if(
            is_all_unrecognised,
            'Nothing was recognised in the new logs. `cachetally inspect FILE` shows why.',
            '`cachetally query "from rejects"` says where and why.'
        )
    ) as message,
    began_at,
    ended_at > last_run_at - interval 12 hour as is_open
from unresolved
where lost_files > 0 or has_many_rejects or is_all_unrecognised;
