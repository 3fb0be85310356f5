-- Counts link a hit to the write that it read, but lose a conversation at its first miss. This
-- finds it again: a long rewrite, slightly larger than a conversation that was never continued.
create view resumed_candidates as
with nameless as (
    select
        request_key,
        started_us,
        stream_key,
        read_tokens,
        cached_tokens
    from senders
    where
        not is_conversation
        and prefix_key is null
        and is_caching(caching)
        and cached_tokens >= resumed_min_tokens()
        and not has_blocks
),

reads as (
    select
        stream_key,
        read_tokens as tokens,
        count(*) as readers,
        max(started_us) as last_us
    from nameless
    group by all
),

-- A turn of a conversation is the only reader of what it read.
open_ends as (
    select
        nameless.*,
        floor(log(1 + resumed_growth(), nameless.cached_tokens)) as size_band
    from nameless
    semi join reads
        on
            nameless.stream_key = reads.stream_key
            and nameless.read_tokens = reads.tokens
            and reads.readers = 1
    anti join reads as later
        on
            nameless.stream_key = later.stream_key
            and nameless.cached_tokens = later.tokens
            and nameless.started_us <= later.last_us
    qualify
        count(*) over (
            partition by nameless.started_us // 86400000000, nameless.stream_key, size_band
        ) <= resumed_rivals()
),

rewrites as (
    select
        nameless.*,
        unnest([0, -1]) + floor(log(1 + resumed_growth(), nameless.cached_tokens)) as size_band
    from nameless
    where nameless.cached_tokens - nameless.read_tokens >= resumed_min_tokens()
),

pairs as (
    select
        rewrites.request_key,
        open_ends.request_key as previous_key,
        open_ends.cached_tokens as tokens,
        rewrites.cached_tokens - open_ends.cached_tokens as growth_tokens,
        -- How likely one of the other conversations of about this size is to fit as closely.
        (count(*) over (partition by rewrites.request_key) - 1) * growth_tokens
        / (2 * resumed_growth() * open_ends.cached_tokens) > size_chance() as is_guess
    from rewrites
    inner join open_ends using (stream_key, size_band)
    where rewrites.started_us - open_ends.started_us between 1 and followed_days() * 86400e6
    qualify
        rewrites.read_tokens + resumed_min_tokens() / 2 < open_ends.read_tokens
        and growth_tokens
        between 1 and (open_ends.cached_tokens - rewrites.read_tokens) * resumed_growth()
)

select
    request_key,
    previous_key,
    'resumed'::link_kind as kind,
    tokens,
    is_guess
from pairs
qualify
    row_number() over (partition by request_key order by growth_tokens, previous_key) = 1
    and row_number() over (partition by previous_key order by growth_tokens, request_key) = 1;
