-- One row per staged row whose identity is in question, with the call that it is a sighting of.
-- Rows with one id are one call, unless the id is short enough to be reused.
create table sightings as
select
    address,
    request_id,
    id_key(request_id) as key,
    hash(request_id) as call,
    chunk_of(address) >= getvariable('new_chunks') as is_stored,
    hash(source) as log,
    hash(log, mapping) as reading,
    hash(layer) as layer,
    line,
    if(is_replay, null, started_at) as started_at,
    prompt_tokens,
    cache_read_tokens,
    is_combined is true as is_combined,
    4 * (output_tokens is not null)::tinyint
    + 2 * (cache_read_tokens is not null)::tinyint
    + (cache_write_tokens is not null)::tinyint as known_counts,
    hash(*columns(* exclude (address, source, line, mapping, is_combined))) as content
from staged;

create table reusable as
select * from sightings
where
    may_be_reused(request_id)
    and key in (select key from shared_keys)
    and key in (
        select new.key from sightings as new
        where not new.is_stored
    );
