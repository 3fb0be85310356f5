-- One row per linked call that is not plain: how far into its prompt each condition for a read
-- holds, under the TTL in force and under the others.
create or replace temp table reach as
with intricate_calls as (
    select call_id from deepest_links
    where not is_plain
),

conditions as (
    select
        call_id,
        max(if(gap_seconds <= ttl_seconds, readable_tokens, 0)) as in_time_tokens,
        max(if(is_sent and gap_seconds <= ttl_seconds, readable_tokens, 0)) as unchanged_tokens,
        max(if(entry_gap_seconds <= ttl_seconds, readable_tokens, 0)) as marked_tokens,
        max(if(reachable_gap_seconds <= ttl_seconds, readable_tokens, 0)) as reachable_tokens,
        max(if(here_gap_seconds <= ttl_seconds, here_readable_tokens, 0)) as here_tokens,
        max(if(ready_gap_seconds <= ttl_seconds, here_readable_tokens, 0)) as ready_tokens,
        max(if(readable_gap_seconds <= ttl_seconds, here_readable_tokens, 0)) as predicted_tokens,
        max(if(readable_gap_seconds <= ttl_seconds and is_exact, here_readable_tokens, 0))
            as exact_predicted_tokens,
        max(if(readable_gap_seconds <= 300, here_readable_tokens, 0)) as readable_5m_tokens,
        max(if(readable_gap_seconds <= 1800, here_readable_tokens, 0)) as readable_30m_tokens,
        max(if(readable_gap_seconds <= 3600, here_readable_tokens, 0)) as readable_1h_tokens,
        max(if(readable_gap_seconds <= 43200, here_readable_tokens, 0)) as readable_12h_tokens,
        -- Pings keep only the last call's deployment warm.
        max(
            if(
                readable_gap_seconds
                <= greatest(least(kept_alive_seconds(), gap_seconds + 60), 300),
                here_readable_tokens,
                0
            )
        ) as kept_alive_tokens
    from conditioned_links
    semi join intricate_calls using (call_id)
    group by call_id
),

coverage as (
    select
        call_id,
        max(end_tokens) as sent_tokens,
        max(if(gap_seconds <= 300, end_tokens, 0)) as sent_5m_tokens,
        max(if(gap_seconds <= 1800, end_tokens, 0)) as sent_30m_tokens,
        max(if(gap_seconds <= 3600, end_tokens, 0)) as sent_1h_tokens,
        max(if(gap_seconds <= 43200, end_tokens, 0)) as sent_12h_tokens,
        max(if(gap_seconds <= 86400, end_tokens, 0)) as sent_24h_tokens,
        coalesce(
            max(gap_seconds) filter (stretch_tokens >= rounding_tokens()), min(gap_seconds)
        ) as widest_gap_seconds
    from stretches
    semi join intricate_calls using (call_id)
    group by call_id
)

select
    conditions.*,
    coverage.* exclude (call_id)
from conditions
left join coverage on conditions.call_id = coverage.call_id;
