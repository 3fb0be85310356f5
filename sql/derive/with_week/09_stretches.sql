-- One row per call and stretch of its prompt that an earlier call also sent. Neighbouring
-- stretches last sent by the same call are one.
create or replace temp table stretches as
select
    call_id,
    previous_id,
    kind,
    depth,
    is_fixed_size,
    gap_seconds,
    links.tokens as end_tokens,
    -- Whoever sent a longer prefix more recently also sent this one. Where estimates make
    -- two blocks end at one size, the tokens are the first one's.
    links.tokens - coalesce(
        max(links.tokens) over (
            partition by call_id
            order by previous_id desc, links.tokens desc, kind desc, depth asc
            rows between unbounded preceding and 1 preceding
        ),
        0
    ) as stretch_tokens
from links
where is_sent
qualify stretch_tokens > 0;
