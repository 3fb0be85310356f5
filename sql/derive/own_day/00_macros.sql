-- Terms that the steps in this folder share. The steps run in the order of their names, over one
-- or more UTC days of `batch_requests`. Nothing in a day's result depends on a later day.

-- A call's id holds its day in the high bits, so ids order calls across days.
create or replace temp macro ids_per_day() as 4294967296;

create or replace temp macro day_of(call_id) as call_id // ids_per_day();

-- Gaps are followed for 7 days. Beyond that a prefix counts as new.
create or replace temp macro followed_seconds() as 604800;

create or replace temp macro seconds_between(earlier_us, later_us) as
(later_us - earlier_us) / 1e6;

-- Differences under this size are the provider's rounding or bookkeeping, not a miss.
create or replace temp macro rounding_tokens() as 128;

create or replace temp macro rounded_down(tokens, step_tokens) as
tokens // step_tokens * step_tokens;

create or replace temp macro is_caching(caching) as caching in ('on', 'automatic');

-- The TTL of what a call wrote up to `tokens`. Null where it only read that far.
create or replace temp macro ttl_written(turn, tokens) as
case
    when turn.caching != 'on' then turn.short_ttl_seconds
    when tokens <= turn.read_tokens then null
    when turn.long_write_tokens = 0 then turn.short_ttl_seconds
    -- Long-lived entries come first in a prompt.
    when tokens <= turn.read_tokens + turn.long_write_tokens then turn.long_ttl_seconds
    when turn.read_tokens + turn.long_write_tokens >= turn.cached_tokens then turn.long_ttl_seconds
    else turn.short_ttl_seconds
end;

-- Keep-alive pings come just inside the 5-minute TTL, until the configured idle time is over.
create or replace temp macro keepalive_interval() as 270;

create or replace temp macro keepalive_pings() as
getvariable('keepalive_minutes') * 60 // keepalive_interval();

create or replace temp macro evidence_of(kind, is_conversation, prompt_is_body) as
case
    when kind in ('block', 'loose') then if(prompt_is_body, 'body', 'key')
    when kind = 'key' then 'key'
    when kind = 'assumed' then 'assumed'
    when kind is null then 'none'
    when kind in ('thread', 'switch') or is_conversation then 'session'
    else 'tokens'
end;

-- A conversation's growing history is one prefix, named after its session or its first message.
create or replace temp macro prefix_name(request, kind, depth, tokens, is_fixed_size) as
case
    when kind in ('block', 'loose') then
        if(depth <= request.prompt.head_blocks, 'head:', 'prompt:')
        || lower(hex(
            request.prompt.block_hashes[least(depth, request.prompt.head_blocks + 1)] >> 16
        ))
    when kind = 'key' then request.prefix_id
    when kind in ('thread', 'switch') then
        'session:' || request.session_id || coalesce('/' || request.agent_id, '')
    when kind = 'assumed' then 'assumed'
    when kind in ('head', 'written') or is_fixed_size then 'size:' || tokens
    else 'unnamed conversations'
end;
