-- Terms that the steps in this folder share. The steps run in the order of their names, over one
-- or more UTC days of `day_files`. Nothing in a day's result depends on a later day.

-- A call's id holds its day in the high bits, so ids order calls across days.
create or replace temp macro ids_per_day() as 4294967296;

create or replace temp macro day_of(call_id) as call_id // ids_per_day();

-- A batch too large for memory is written a range of calls at a time, each with this redefined.
create or replace temp macro in_slice(call_id) as true;

-- Gaps are followed for 7 days. Beyond that a prefix counts as new.
create or replace temp macro followed_seconds() as 604800;

create or replace temp macro seconds_between(earlier_us, later_us) as
(later_us - earlier_us) / 1e6;

-- Differences under this size are the provider's rounding or bookkeeping, not a miss.
create or replace temp macro rounding_tokens() as 128;

create or replace temp macro rounded_down(tokens, step_tokens) as
tokens // step_tokens * step_tokens;

-- Kinds of use, from the weakest evidence to the strongest.
create type use_kind as enum(
    'assumed',
    'head',
    'resumed',
    'written',
    'read',
    'loose',
    'key',
    'model_thread',
    'thread',
    'block'
);
create type caching_state as enum('unknown', 'off', 'automatic', 'on');
create type break_cause as enum('model_switched', 'compacted');
create type change_sign as enum('version', 'shrank', 'fell_back');

create or replace temp macro is_caching(caching) as caching = 'on' or caching = 'automatic';

create or replace temp macro is_thread(kind) as kind = 'thread' or kind = 'model_thread';

-- A value that an earlier call left behind counts for a week, however many days share a batch.
create or replace temp macro dated(call_id, value) as day_of(call_id) * ids_per_day() + value;

create or replace temp macro if_recent(call_id, dated_value) as
if(day_of(call_id) - day_of(dated_value) <= 7, dated_value % ids_per_day(), null)::integer;

-- The TTL of what a call wrote up to `tokens`. Null where it only read that far.
create or replace temp macro ttl_written(writes, tokens) as
case
    when tokens <= writes.from_tokens then null
    when tokens <= writes.long_to_tokens then writes.long_ttl_seconds
    else writes.short_ttl_seconds
end;

-- Keep-alive pings come just inside the 5-minute TTL, until the configured idle time is over.
create or replace temp macro keepalive_interval() as 270;

create or replace temp macro keepalive_pings() as
getvariable('keepalive_minutes') * 60 // keepalive_interval();

create or replace temp macro kept_alive_seconds() as keepalive_pings() * keepalive_interval() + 300;

create or replace temp macro evidence_of(kind, is_conversation, is_body) as
case
    when kind is null then 'none'
    when is_body then 'body'
    when is_thread(kind) then 'session'
    when kind = 'block' or kind = 'key' then 'key'
    when kind = 'assumed' then 'assumed'
    when is_conversation then 'session'
    else 'tokens'
end;

-- A conversation's growing history is one prefix, named after its first message or its session.
create or replace temp macro block_prefix_id(block_hashes, head_blocks, depth) as
if(depth <= head_blocks, 'head:', 'prompt:')
|| lower(hex(block_hashes[least(depth, head_blocks + 1, len(block_hashes))] >> 16));

create or replace temp macro session_prefix_id(session_id, agent_id) as
'session:' || session_id || coalesce('/' || agent_id, '');

create or replace temp macro sized_prefix_id(kind, tokens, is_fixed_size) as
case
    when kind = 'assumed' then 'assumed'
    when kind = 'head' or kind = 'written' or is_fixed_size then 'size:' || tokens
    else 'unnamed conversations'
end;
