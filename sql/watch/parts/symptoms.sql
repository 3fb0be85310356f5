-- One row per hour, workload, model and symptom that a fix could end: a cause of misses, or the
-- TTL in force. `lost_tokens` is how much of the hour's input it touched.
--
-- Expiry is judged by the TTL, since denser traffic ends it too, and that is no fix.
create or replace macro symptoms(hours) as table
    select
        workload,
        provider,
        model,
        hour,
        cause as symptom,
        sum(lost_tokens) as lost_tokens
    from all_losses
    where cause not in ('expired', 'compacted', 'model_switched', 'best_effort')
    group by all

    union all

    select
        workload,
        provider,
        model,
        hour,
        -- An hour that only reads is still under the TTL of the last write.
        last_value(case
            when long_write_tokens > 0 then 'long_ttl'
            when write_tokens > 0 then 'short_ttl'
            when read_tokens = 0 then 'off'
        end ignore nulls) over (partition by workload, provider, model order by hour) as symptom,
        tokens as lost_tokens
    from query_table(hours)
    qualify symptom != 'off';
