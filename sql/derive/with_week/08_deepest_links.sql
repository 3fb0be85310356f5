-- One row per linked call: the link that reaches furthest into its prompt, on the best evidence.
create or replace temp table deepest_links as
with ranked as (
    select
        *,
        -- Tokens, then evidence, then the shorter gap, as one number: a struct is far slower.
        ((nullif(tokens, 0)::bigint * 16 + enum_code(kind)) << 26) - (gap_seconds * 100)::bigint
            as strength
    from conditioned_links
)

select
    call_id,
    max(tokens) as tokens,
    nullif(max(readable_tokens), 0) as expected_tokens,
    arg_max(kind, strength) as kind,
    arg_max(previous_id, strength) as previous_id,
    arg_max(gap_seconds, strength) as gap_seconds,
    arg_max(ttl_seconds, strength) as ttl_seconds,
    arg_max(is_fixed_size, strength) as is_fixed_size,
    arg_max_null(break_cause, strength) as break_cause,
    arg_max_null(change_sign, strength) as change_sign,
    min(if(kind = 'thread', gap_seconds, null)) as turn_gap_seconds,
    max(
        superseded_tokens
        * greatest(keepalive_pings() - floor(gap_seconds / keepalive_interval())::integer, 0)
    ) as spared_ping_tokens,
    bool_or(kind = 'block' and is_whole_entry) as is_continuation,
    bool_or(is_other_workload and is_sent) as is_shared,
    -- Most calls read all that they repeat, would under any policy, and need no closer look.
    bool_and(
        coalesce(
            is_exact
            and ready_gap_seconds <= 300
            and here_readable_tokens = readable_tokens
            and readable_tokens < read_tokens + rounding_tokens(),
            false
        )
    ) as is_plain
from ranked
group by call_id;
