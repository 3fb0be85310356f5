-- What a request id says, and the tables that the later steps start from.

-- An id that names several calls is stored with a suffix for each.
create macro logged_id(id) as if(contains(id, '~'), split_part(id, '~at-', 1), id);

create macro id_key(id) as hash(logged_id(id));

-- The index of stored ids keeps this much of a key. A chance match only costs a file's reading.
create macro short_key(key) as (key >> 12)::bigint;

-- An extra iteration of a call has that call's id, with an ending such as `:compaction-1`.
create macro is_short(id) as
length(
    if(contains(id, ':'), regexp_replace(logged_id(id), ':[a-z_]+-\d+$', ''), logged_id(id))
) < getvariable('unique_id_length');

-- Such an id comes from a record's content, and changes when that is cut, corrected or read anew.
create macro is_made_up(id) as
starts_with(id, 'derived-') or starts_with(id, 'codex-') or contains(logged_id(id), '~');

-- A staged row's address is its chunk's number and its position in that chunk, as one integer.
create macro chunk_of(address) as (address >> 32)::integer;

-- One row per staged row, new or taken back out of the store.
create table keys (address bigint, key ubigint);

-- Short keys of the ids that the store knows to name several calls.
create table reused_keys (short_key bigint);

-- Keys of the rows that restate other calls.
create table rollups (key ubigint);

-- Rows that are left out, with the reason if the run is to report it.
create table dropped (address bigint, reason varchar);
