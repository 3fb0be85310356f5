-- Nearly all rows of a log that is read again have an equal twin, and nearly all of another log
-- under an old name have none. Settling those here spares them steps that cost ten times as much.
create table logs as
select
    hash(source) as log,
    row_number() over (order by source) as rank,
    bool_or(is_outdated) is true as is_outdated
from sources
left join old_logs using (source)
group by source;

create table prints as
select
    address,
    id_key(request_id) as key,
    if(is_made_up(request_id), null, key) as own_key,
    hash(source) as log,
    line,
    started_at,
    hash(prompt_tokens, cache_read_tokens, output_tokens) as size,
    hash(*columns(* exclude (address, source, line))) as content
from staged;

create table log_sizes as
select
    log,
    is_stored(address) as is_stored,
    count(*) as calls,
    min(started_at) as first_at
from prints
group by all;

create table shared_keys as
select
    key,
    count(*) = 2 and key not in (from reused_keys) as is_pair
from prints
group by key
having count(*) > 1 or key in (from reused_keys);

-- Stored rows have the later addresses.
create table twins as
select
    old.key,
    old.address as old_address,
    new.address as new_address,
    old.log as old_log,
    new.log as new_log,
    old.line - new.line as lines_apart
from prints as old
semi join shared_keys on old.key = shared_keys.key and shared_keys.is_pair
inner join prints as new on old.content = new.content and old.address > new.address
-- Equal records with no id stay apart within a log.
where is_stored(old.address) or old.own_key is not null or old.log != new.log;

insert into votes
select
    old_log,
    new_log,
    count(*) as votes,
    count(*) filter (lines_apart = 0) as in_place,
    true as shares_an_id
from twins
where is_stored(old_address) and (old_log = new_log or lines_apart = 0)
group by old_log, new_log;

-- The place that a merge would keep stays. A stored row that is still where it was is not moved.
insert into dropped
select
    case
        when old_log = new_log and lines_apart = 0 then new_address
        when old.is_outdated and is_stored(old_address) then old_address
        when (old.rank, lines_apart) < (new.rank, 0) then new_address
        else old_address
    end as address,
    null as reason
from twins
inner join logs as old on twins.old_log = old.log
inner join logs as new on twins.new_log = new.log;

-- The old logs that have enough in common with a new one for that to be their edition.
create table changed_logs as
with marks as (
    select
        log,
        is_stored(address) as is_stored,
        unnest([size, if(started_at is null, null, hash(started_at, own_key))]) as mark
    from prints
    where
        log in (
            select hash(old_logs.source) from old_logs
            where old_logs.is_read_again
            except
            select votes.old_log from votes
        )
),

in_common as (
    select log from marks
    where mark is not null
    group by log, mark
    having min(is_stored) != max(is_stored)
)

select log from in_common
group by log
having
    2 * count(*) >= (
        select min(log_sizes.calls) from log_sizes
        where log_sizes.log = in_common.log
    )
union
select old_log from votes
union
select hash(source) from old_logs
where is_misread or is_unchanged;

-- Any new row that the store lacks may be the successor of one that is replaced.
create or replace table in_question as
with unsettled as (
    select
        address,
        is_pair is not null and old_address is null as is_shared,
        is_stored(address) and log in (from changed_logs) as may_be_replaced
    from prints
    left join shared_keys using (key)
    left join twins using (key)
    where is_stored(old_address) is not true
)

select address from unsettled
where is_shared or may_be_replaced
union all
select address from unsettled
where
    not (is_shared or is_stored(address))
    and (select bool_or(others.may_be_replaced) from unsettled as others);

drop table prints;
