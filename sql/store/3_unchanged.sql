-- Nearly all rows of a log that is read again are as they were stored, on the same lines. Settling
-- those here spares them the later steps, which cost ten times as much.
create table prints as
select
    address,
    id_key(request_id) as key,
    hash(source) as log,
    started_at,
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

create table unchanged as
with contested_keys as (
    select key from prints
    group by key
    having count(*) > 2
    union all
    select key from reused_keys
)

select
    old.address as old_address,
    new.address as new_address,
    old.log as old_log,
    new.log as new_log
from prints as old
anti join contested_keys using (key)
inner join prints as new using (content)
where is_stored(old.address) and not is_stored(new.address);

drop table prints;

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

create or replace table in_question as
select address from in_question
anti join unchanged as old on address = old.old_address
anti join unchanged as new on address = new.new_address;
