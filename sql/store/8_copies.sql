create view kept as
select * from sightings
where address not in (select address from dropped);

-- Of equal copies, all but the one whose place a merge would keep are simply left out.
insert into dropped
with logs as (
    select
        hash(source) as log,
        row_number() over (order by source) as rank,
        source in (
            select old_logs.source from old_logs
            where old_logs.is_outdated
        ) as is_outdated
    from sources
),

ranked as (
    select
        address,
        hash(call, content) as twins,
        ((is_stored and is_outdated)::bigint << 62)
        | (rank << 38) | (coalesce(line, 0) << 1) | (not is_stored)::bigint as place
    from kept
    inner join logs using (log)
    where not is_combined
),

firsts as (
    select arg_min(address, place) as address from ranked
    group by twins
)

select
    address,
    null as reason
from ranked
where address not in (select address from firsts);

-- One row per staged row that must be merged with others or renamed, with the id of its call.
-- `batch` bounds how much is merged at a time, and never parts two copies.
create table copies as
with unsettled_keys as (
    select key from kept
    group by key
    having count(*) > 1
    union all
    select key from reusable
),

unsettled as (
    select * from kept
    where key in (select key from unsettled_keys)
),

calls as (
    select
        call,
        key,
        count(*) as copies,
        chunk_of(min(address)) as first_chunk,
        chunk_of(max(address)) as last_chunk,
        min(request_id) as old_id,
        min(started_at) as started_at,
        [
            arg_max(prompt_tokens, known_counts), max(cache_read_tokens), max(output_tokens),
            min(model), min(workload), min(session)
        ] as traits
    from unsettled
    group by call, key
),

reused as (
    select key from calls
    where key in (select key from reusable)
    group by key
    having count(*) > 1 or short_key(key) in (select short_key from reused_keys)
),

named as (
    select
        *,
        case
            when key in (select key from reused)
                then logged_id(old_id) || '~at-' || concat_ws(
                    '-',
                    strftime(started_at, '%Y%m%dT%H%M%S'),
                    left(md5(concat(started_at::varchar, traits::varchar)), 8)
                )
            when key in (select key from reusable) then logged_id(old_id)
            else old_id
        end as call_id
    from calls
),

-- Neighbours go together, so that a batch touches few chunks.
batched as (
    select
        call,
        call_id,
        sum(copies * greatest(
            getvariable('row_bytes')[first_chunk + 1], getvariable('row_bytes')[last_chunk + 1]
        )) over (order by first_chunk, call rows unbounded preceding) as bytes_so_far
    from named
    where copies > 1 or call_id != old_id
)

select
    (bytes_so_far // getvariable('batch_bytes'))::integer as batch,
    address,
    call_id
from unsettled
inner join batched using (call)
order by batch;
