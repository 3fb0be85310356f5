-- One row per staged row whose identity is in question, with the call that it is a sighting of.
-- Rows with one id are one call, unless the id is short enough to be reused.
create table sightings as
select
    chunk,
    position,
    request_id,
    id_key(request_id) as key,
    hash(request_id) as call,
    chunk >= getvariable('new_chunks') as is_stored,
    hash(source) as log,
    hash(source, mapping) as reading,
    hash(layer) as layer,
    line,
    if(is_replay, null, started_at) as started_at,
    prompt_tokens,
    cache_read_tokens,
    is_combined is true as is_combined,
    [
        output_tokens is not null, cache_read_tokens is not null, cache_write_tokens is not null
    ] as known_counts
from staged
where
    (getvariable('has_outdated_logs') or key in (select key from shared_keys))
    and (chunk, position) not in (select (chunk, position) from dropped);

create table reusable as
select * from sightings
where
    key in (select key from shared_keys)
    and may_be_reused(request_id)
    and key in (
        select key from sightings
        where not is_stored
    );
