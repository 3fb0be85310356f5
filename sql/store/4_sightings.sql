-- One row per staged row whose identity is in question, with the call that it is a sighting of.
-- Rows with one id are one call, unless the id may have been reused.
create macro label_hash(label) as if(label is null, null, hash(label));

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
    output_tokens,
    label_hash(model) as model,
    label_hash(workload) as workload,
    label_hash(session_id) as session,
    is_combined is true as is_combined,
    4 * (output_tokens is not null)::tinyint
    + 2 * (cache_read_tokens is not null)::tinyint
    + (cache_write_tokens is not null)::tinyint as known_counts,
    hash(*columns(* exclude (address, source, line, mapping, is_combined))) as content
from staged;

create table reusable as
with reusable_keys as (
    select key from sightings
    where is_short(request_id)
    group by key
    having min(content) != max(content)
    union all
    select key from sightings
    where short_key(key) in (select short_key from reused_keys)
    union all
    -- An application may log its own request's id for each of the calls that the request made.
    select key from sightings
    where layer = hash('application') and not regexp_matches(request_id, '^(msg_|chatcmpl-|resp_)')
    group by key, known_counts
    having min(started_at) != max(started_at) and min(prompt_tokens) != max(prompt_tokens)
),

new_keys as (
    select key from sightings
    where not is_stored and key in (select key from reusable_keys)
)

select * from sightings
where key in (select key from new_keys);
