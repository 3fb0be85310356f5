-- One row per sighting that stands. Of equal copies, only the one whose place a merge would keep
-- does. A stored row whose log has changed or gone comes last, unless it is still where it was.
create table kept as
with places as (
    select
        address,
        -- What other logs added to a row must not pass for one log's word.
        hash(call, content, is_combined) as twins,
        hash(twins, reading, line) as place,
        is_stored,
        is_outdated,
        (rank << 38) | (coalesce(line, 0) << 1) | (not is_stored)::bigint as rank
    from sightings
    anti join dropped using (address)
    inner join logs using (log)
),

seen_again as (
    select distinct place from places
    where not is_stored
),

ranked as (
    select
        address,
        twins,
        is_stored and seen_again.place is null as is_unseen,
        is_unseen and is_outdated as is_stale,
        rank | (is_stale::bigint << 62) as rank
    from places
    left join seen_again using (place)
)

select
    arg_min(address, rank) as address,
    arg_min(is_unseen, rank) as is_unseen,
    arg_min(is_stale, rank) as is_stale
from ranked
group by twins;

insert into dropped
select
    address,
    null as reason
from sightings
anti join kept using (address);

-- One row per staged row that must be merged with others or renamed, with the id of its call.
-- `batch` bounds how much is merged at a time, and never parts two copies. Rows that are only
-- renamed have batches of their own.
create table copies as
with unsettled_keys as (
    select key from sightings
    semi join kept using (address)
    group by key
    having count(*) > 1 or bool_or(is_renamed)
    union all
    select key from reusable
),

unsettled as (
    select * from sightings
    semi join unsettled_keys using (key)
    inner join kept using (address)
),

calls as (
    select
        call,
        key,
        count(*) as copies,
        bool_or(is_renamed) as is_renamed,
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
    semi join reusable using (key)
    group by key
    having count(*) > 1
    union
    select key from reused_keys
    semi join reusable using (key)
),

named as (
    select
        *,
        case
            when key in (from reused)
                then logged_id(old_id) || '~at-' || concat_ws(
                    '-',
                    strftime(started_at, '%Y%m%dT%H%M%S'),
                    left(md5(concat(started_at::varchar, traits::varchar)), 8)
                )
            else old_id
        end as call_id
    from calls
),

-- Neighbours go together, so that a batch touches few chunks.
batched as (
    select
        call,
        call_id,
        copies > 1 as has_copies,
        sum(copies * greatest(
            getvariable('row_bytes')[first_chunk + 1], getvariable('row_bytes')[last_chunk + 1]
        )) over (order by first_chunk, call rows unbounded preceding) as bytes_so_far
    from named
    where copies > 1 or is_renamed or call_id != old_id
)

select
    2 * (bytes_so_far // getvariable('batch_bytes'))::integer + has_copies::integer as batch,
    address,
    call_id,
    is_unseen as is_stored,
    is_stale as is_outdated
from unsettled
inner join batched using (call)
order by batch;
