-- Finds, for each stored log that has changed or gone, the log just read that is its new edition:
-- the same file grown, corrected or renamed, rather than another under its name.
create view old_rows as
select
    sightings.*,
    old_logs.* exclude (source, mapping),
    -- A name that is used every night has rows from still earlier logs too.
    (sightings.line > old_logs.last_line) is true as is_past_the_end
from sightings
inner join old_logs on sightings.reading = hash(hash(old_logs.source), old_logs.mapping)
where sightings.is_stored;

create view new_rows as
select * from sightings
where not is_stored;

create table vanished as
select * from old_rows
where call not in (select call from new_rows);

create table newcomers as
select * from new_rows
where
    call not in (
        select call from sightings
        where is_stored
    );

create macro may_be_one_call(old, new) as
-- Two ids that the logs themselves gave are two calls, unless one is the other cut short.
(
    starts_with(new.request_id, logged_id(old.request_id))
    or is_made_up(old.request_id)
    or is_made_up(new.request_id)
    or (old.has_other_ids and (getvariable('clue') in ('size', 'line')) is not true)
    -- A span's own ids stand in for the call's only until a better reading finds that.
    or (old.is_misread and regexp_matches(old.request_id, '^otel-|^[0-9a-f]{32}-[0-9a-f]{16}$|=-'))
)
-- A correction changes a call's names or its size. With both changed, it is another call.
and (
    old.is_misread
    or old.prompt_tokens = new.prompt_tokens
    or (old.workload != new.workload or old.model != new.model) is not true
);

-- What a call keeps when its values are corrected (the first), or when it is read better.
create macro marks(sighting) as [
    hash(sighting.key, sighting.started_at),
    hash(sighting.line, sighting.started_at),
    hash(sighting.line, sighting.prompt_tokens)
];

create table editions as
with old_marks as (
    select
        *,
        unnest(list_where(marks(vanished), [
            started_at is not null,
            is_misread and started_at is not null,
            is_misread and started_at is null
        ])) as mark
    from vanished
),

new_marks as (
    select
        *,
        unnest(marks(newcomers)) as mark
    from newcomers
),

signs as (
    select
        old.log as old_log,
        new.log as new_log,
        old.call as sign,
        true as is_same_id,
        old.line = new.line as is_in_place
    from old_rows as old
    inner join new_rows as new using (call)
    where
        (old.log = new.log and not old.is_past_the_end)
        or (old.line = new.line and old.layer = new.layer)
    union all
    select
        old.log as old_log,
        new.log as new_log,
        old.call as sign,
        old.key = new.key as is_same_id,
        old.line = new.line as is_in_place
    from old_marks as old
    inner join new_marks as new using (mark)
    where (old.log = new.log or old.line = new.line) and may_be_one_call(old, new)
    union all
    -- A time counts once, however many calls have it.
    select
        log as old_log,
        log as new_log,
        hash(old.started_at) as sign,
        false as is_same_id,
        min(old.line) = min(new.line) as is_in_place
    from (from vanished qualify line = min(line) over (partition by log, started_at)) as old
    inner join newcomers as new using (log, started_at)
    where old.is_read_again and old.key != new.key and may_be_one_call(old, new)
    group by log, old.started_at
),

sizes as (
    select
        log,
        is_stored,
        count(distinct call) as calls
    from sightings
    group by log, is_stored
),

agreements as (
    select
        old_log,
        new_log,
        count(distinct sign) as sign_count,
        2 * count(distinct sign) filter (is_in_place) > sign_count as keeps_lines,
        bool_or(is_same_id) as shares_an_id
    from signs
    group by old_log, new_log
)

select
    old_log,
    new_log,
    keeps_lines
from agreements
inner join sizes as old on agreements.old_log = old.log and old.is_stored
inner join sizes as new on agreements.new_log = new.log and not new.is_stored
inner join old_logs on agreements.old_log = hash(old_logs.source)
-- Most of the shorter one agrees. A name that is used every night has more calls than lines.
where
    2 * sign_count + shares_an_id::integer > least(old.calls, new.calls, old_logs.last_line)
    and (keeps_lines or sign_count > 1)
union
select
    hash(source) as old_log,
    hash(source) as new_log,
    true as keeps_lines
from old_logs
where is_unchanged;

-- A new edition's word on a call replaces the old one's, unless other logs had a part in that.
insert into dropped
select distinct
    old.address,
    null as reason
from old_rows as old
inner join new_rows as new using (call)
left join editions on old.log = editions.old_log and new.log = editions.new_log
where
    if(
        old.is_misread,
        old.log = new.log or editions.old_log is not null,
        old.log = new.log and old.is_read_again and not (old.is_combined or old.is_past_the_end)
        and editions.old_log is not null
        -- What was only appended to the log is a further copy.
        and (editions.keeps_lines and new.line > old.last_line) is not true
    );
