-- One row per call and stretch of its prompt that an earlier call also sent. Neighbouring
-- stretches last sent by the same call are one.
create or replace temp table stretches as
with continued_threads as (
    select call_id
    from linked
    where kind = 'thread' and not is_caching(caching)
),

ends as (
    select
        linked.call_id,
        linked.previous_id,
        max(linked.tokens) as end_tokens,
        max(linked.depth) as depth,
        arg_max(
            linked.kind, linked.tokens::bigint * 2 + (linked.kind in ('thread', 'key'))::integer
        ) as kind,
        bool_and(linked.is_fixed_size) as is_fixed_size,
        max(linked.gap_seconds) as gap_seconds
    from linked
    anti join continued_threads
        on linked.call_id = continued_threads.call_id and linked.kind = 'assumed'
    where linked.is_sent
    group by linked.call_id, linked.previous_id
)

select
    *,
    -- Whoever sent a longer prefix more recently also sent this one.
    end_tokens - coalesce(
        max(end_tokens) over (
            partition by call_id order by previous_id desc
            rows between unbounded preceding and 1 preceding
        ),
        0
    ) as tokens
from ends
qualify tokens > 0;
