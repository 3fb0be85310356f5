-- Counts link a hit to the write that it read, but lose a conversation at its first miss. This
-- finds it again: a long rewrite, slightly larger than a conversation that was never continued.
create or replace temp table resumed_links as
with sized_uses as (
    select * from last_uses
    where kind in ('read', 'written') and is_anonymous
    union all by name
    select * from earlier_uses
    where kind in ('read', 'written') and is_anonymous
),

reads as (
    select
        use_key,
        day_number,
        max(call_id) as call_id,
        sum(use_count) as use_count
    from sized_uses
    where kind = 'read'
    group by all
),

-- A turn of a conversation is the only reader of what it read.
conversation_ends as (
    select
        sized_uses.*,
        floor(ln(sized_uses.tokens) * 5) as size_band
    from sized_uses
    semi join reads
        on sized_uses.call_id = reads.call_id and reads.use_count = 1
    where sized_uses.kind = 'written' and sized_uses.tokens >= 2048
),

open_ends as (
    select conversation_ends.*
    from conversation_ends
    anti join reads
        on
            conversation_ends.use_key = reads.use_key
            and conversation_ends.day_number = reads.day_number
            and conversation_ends.call_id < reads.call_id
    -- Among many conversations of one size, any choice would be a guess.
    qualify
        count(*) over (
            partition by
                conversation_ends.day_number,
                conversation_ends.stream_key,
                conversation_ends.size_band
        ) <= 8
),

rewrites as (
    select
        call_id,
        stream_key,
        day_number,
        read_tokens,
        cached_tokens,
        unnest([0, -1]) + floor(ln(cached_tokens) * 5) as size_band
    from calls
    where
        not is_conversation
        and prefix_key is null
        and not has_blocks
        and is_caching(caching)
        and cached_tokens - read_tokens >= 2048
),

candidates as (
    select
        rewrites.call_id,
        rewrites.day_number,
        open_ends.use_key,
        open_ends.call_id as previous_id,
        open_ends.tokens,
        open_ends.ttl_seconds,
        rewrites.cached_tokens - open_ends.tokens as growth_tokens,
        -- How likely one of the other conversations of about this size is to fit as closely.
        (count(*) over (partition by rewrites.call_id) - 1) * growth_tokens
        / (open_ends.tokens * 0.4) > 0.01 as is_guess
    from rewrites
    inner join open_ends using (stream_key, size_band)
    where
        rewrites.call_id > open_ends.call_id
        and rewrites.day_number - open_ends.day_number <= 7
    qualify
        rewrites.read_tokens + 1024 < open_ends.read_tokens
        and growth_tokens between 1 and (open_ends.tokens - rewrites.read_tokens) * 0.15
)

select
    candidates.call_id,
    candidates.use_key,
    candidates.previous_id,
    candidates.tokens,
    candidates.ttl_seconds,
    candidates.is_guess
from candidates
anti join reads
    on
        candidates.use_key = reads.use_key
        and candidates.previous_id < reads.call_id
        and candidates.day_number >= reads.day_number
qualify
    row_number() over (
        partition by candidates.call_id
        order by candidates.growth_tokens asc, candidates.previous_id desc
    ) = 1
    and row_number() over (
        partition by candidates.previous_id, candidates.day_number
        order by candidates.growth_tokens, candidates.call_id
    ) = 1;
