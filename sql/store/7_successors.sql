-- Pairs the stored rows whose ids have vanished with the new rows whose ids the store lacks. It
-- runs once for each clue, from the surest. `home` is the new log in which a row is looked for.
create or replace macro mark(sighting, home) as
case getvariable('clue')
    when 'line and time' then hash(sighting.line, sighting.started_at)
    when 'line and input' then hash(sighting.line, sighting.prompt_tokens)
    when 'size'
        then
            hash(
                home, own_key(sighting), sighting.prompt_tokens, sighting.cache_read_tokens,
                sighting.output_tokens
            )
    when 'id and time'
        then hash(home, sighting.started_at, coalesce(own_key(sighting), sighting.prompt_tokens))
    when 'time' then hash(home, sighting.started_at)
    when 'line' then hash(home, sighting.line)
end;

create or replace table pairs as
with old as (
    select
        vanished.*,
        mark(vanished, coalesce(new_log, vanished.log)) as mark,
        row_number() over (
            partition by vanished.log, mark order by line asc, started_at desc
        ) as turn
    from vanished
    left join editions on vanished.log = editions.old_log
    left join log_sizes as whole on editions.new_log = whole.log and not whole.is_stored
    where
        case getvariable('clue')
            -- These two look in every log, so that a misread one is found under a new name.
            when 'line and time' then is_misread and started_at is not null
            when 'line and input' then is_misread and started_at is null
            when 'size' then not is_past_the_end
            -- Rows from still earlier logs of that name have line numbers too.
            when 'line'
                then
                    keeps_lines and (line <= last_line or is_unchanged)
                    and (started_at < first_at) is not true
            else started_at is not null
        end
),

new as (
    select
        *,
        mark(newcomers, log) as mark,
        row_number() over (partition by log, mark order by line) as turn
    from newcomers
),

paired as (
    select
        old.address,
        old.call as old_call,
        new.call as new_call,
        old.log as old_log,
        new.log as new_log,
        old.line = new.line as is_in_place,
        -- A time that many calls with no id have counts once.
        if(
            getvariable('clue') in ('id and time', 'time'),
            hash(old.started_at, own_key(old)),
            old.call
        ) as vote,
        mark,
        hash(old.prompt_tokens, old.output_tokens) as size,
        epoch(new.started_at - coalesce(old.started_at, new.started_at)) as apart_seconds,
        -- Less than a second is rounding.
        if(abs(apart_seconds) < 1, 0, apart_seconds) as shift_seconds
    from old
    inner join new using (mark, turn)
    where may_be_one_call(old, new)
),

-- Many calls are of one size by chance. They are the same calls only if most of the log has moved
-- by one time, as into another time zone. A whole day later they are a daily job's next run.
moves as (
    select
        old_log,
        new_log,
        shift_seconds,
        count(distinct mark) as marks
    from paired
    where getvariable('clue') = 'size' and abs(shift_seconds) < 24 * 3600
    group by all
    having count(distinct size) >= getvariable('min_shifted_sizes')
),

shifts as (
    select * exclude (marks) from moves
    where 2 * marks > shorter(old_log, new_log)
)

select * from paired
where getvariable('clue') != 'size' or (old_log, new_log, shift_seconds) in (from shifts);

insert into votes
select
    old_log,
    new_log,
    count(distinct vote) as votes,
    count(distinct vote) filter (is_in_place) as in_place,
    false as shares_an_id
from pairs
group by old_log, new_log;

insert into succeeded
select
    address,
    old_log,
    new_log
from pairs;

delete from vanished
where call in (select old_call from pairs);

delete from newcomers
where call in (select new_call from pairs);
