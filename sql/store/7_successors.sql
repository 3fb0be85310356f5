-- Drops each stored row that a new edition of its log holds under another id. It runs once for
-- each clue, from the surest: the whole place, the time, the line and size, the line.
create or replace macro clue(sighting) as
case getvariable('clue')
    when 'place' then hash(sighting.line, sighting.started_at, sighting.prompt_tokens)
    when 'time' then if(sighting.started_at is null, null, hash(sighting.started_at))
    when 'size' then hash(sighting.line, sighting.prompt_tokens)
    when 'line' then hash(sighting.line)
end;

create or replace table successors as
with starts as (
    select
        log as new_log,
        min(started_at) as first_at
    from new_rows
    group by log
),

old as (
    select
        vanished.*,
        new_log,
        clue(vanished) as clue,
        row_number() over (
            partition by old_log, new_log, clue order by line asc, started_at desc
        ) as turn
    from vanished
    inner join editions on vanished.log = editions.old_log
    inner join starts using (new_log)
    where
        getvariable('clue') in ('place', 'time')
        or (getvariable('clue') = 'size' and is_misread and started_at is null)
        -- Rows from still earlier logs of that name have line numbers too.
        or (
            getvariable('clue') = 'line'
            and keeps_lines
            and (line <= last_line or is_unchanged)
            and (started_at < first_at) is not true
        )
),

new as (
    select
        *,
        clue(newcomers) as clue,
        row_number() over (partition by log, clue order by line) as turn
    from newcomers
)

select
    old.address,
    old.call as old_call,
    new.call as new_call
from old
inner join new on old.new_log = new.log and old.clue = new.clue and old.turn = new.turn
where may_be_one_call(old, new);

insert into dropped
select distinct
    address,
    null as reason
from successors;

delete from vanished
where call in (select old_call from successors);

delete from newcomers
where call in (select new_call from successors);
