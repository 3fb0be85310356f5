-- No evidence at all: where the log shows no caching, a workload's requests are assumed to share
-- their whole prompt, or the stated part of it. What rests on this is an upper bound.
create view assumed_uses as
select
    *,
    hash('assumed', stream_key) as use_key,
    'assumed'::link_kind as kind,
    least(
        prefix_tokens,
        cached_tokens,
        -- What all conversations share is no longer than their shortest turn.
        min(if(is_conversation, size_tokens, null)) over (partition by day_number, stream_key)
    ) as tokens,
    is_opener as is_ask,
    true as is_guess,
    short_ttl as ttl_seconds
from calls
where not is_caching(caching) and prefix_key is null;
