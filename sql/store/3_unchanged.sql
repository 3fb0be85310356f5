-- Nearly all rows of a log that is read again are as they were stored, and nearly all of another
-- log under its name are new. Settling those here spares them steps that cost ten times as much.
create table prints as
select
    address,
    id_key(request_id) as key,
    if(is_made_up(request_id), null, key) as own_key,
    hash(source) as log,
    started_at,
    hash(prompt_tokens, cache_read_tokens, output_tokens) as size,
    hash(*columns(* exclude (address, source))) as content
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
    count(*) > 2 or key in (from reused_keys) as is_contested
from prints
group by key
having count(*) > 1 or key in (from reused_keys);

create table unchanged as
select
    old.address as old_address,
    new.address as new_address,
    old.log as old_log,
    new.log as new_log
from prints as old
semi join shared_keys on old.key = shared_keys.key and not shared_keys.is_contested
inner join prints as new using (content)
where is_stored(old.address) and not is_stored(new.address);

insert into votes
select
    old_log,
    new_log,
    count(*) as votes,
    count(*) as in_place,
    true as shares_an_id
from unchanged
group by old_log, new_log;

insert into dropped
select
    if(
        old_log = new_log or (old.rank < new.rank and not old.is_outdated), new_address, old_address
    ) as address,
    null as reason
from unchanged
inner join logs as old on unchanged.old_log = old.log
inner join logs as new on unchanged.new_log = new.log;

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

create or replace table in_question as
with unsettled as (
    select
        address,
        key in (select shared_keys.key from shared_keys) as is_shared,
        is_stored(address) and log in (from changed_logs) as may_be_replaced
    from prints
    anti join unchanged as old on address = old.old_address
    anti join unchanged as new on address = new.new_address
)

select address from unsettled
where is_shared or may_be_replaced
union all
select address from unsettled
where
    not (is_shared or is_stored(address))
    and (select bool_or(others.may_be_replaced) from unsettled as others);

drop table prints;
