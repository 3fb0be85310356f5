-- One row per staged row that must be merged with others or renamed, with the id of its call.
-- `batch` bounds how much is merged at a time, and never parts two copies.
create table copies as
with kept as (
    select * from sightings
    where (chunk, position) not in (select (chunk, position) from dropped)
),

calls as (
    select
        call,
        key,
        count(*) as copies,
        min(chunk) as first_chunk,
        max(chunk) as last_chunk,
        min(request_id) as old_id,
        coalesce(
            strftime(min(started_at), '%Y%m%dT%H%M%S.%f'),
            concat_ws('-', max(prompt_tokens), max(cache_read_tokens))
        ) as suffix
    from kept
    where key in (select key from shared_keys)
    group by call, key
),

named as (
    select
        *,
        case
            when key not in (select key from reusable) then old_id
            when
                count(*) over (partition by key) > 1
                or short_key(key) in (select short_key from reused_keys)
                then logged_id(old_id) || '~at-' || suffix
            else logged_id(old_id)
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
        )) over (order by first_chunk, call_id) // getvariable('batch_bytes') as batch
    from named
    where copies > 1 or call_id != old_id
)

select
    batch::integer as batch,
    chunk,
    position,
    call_id
from kept
inner join batched using (call)
order by batch, chunk, position;
