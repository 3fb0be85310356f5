-- One row: what the selected requests would pay extra if they could read only their first
-- `kept_tokens`. The rest is written again if `is_rewritten`, else it is plain input.
--
-- A value that changes every `period_seconds` costs only the first request of each period. That
-- one loses the head, and the first turn of each conversation under way loses its history.
create or replace macro reads_at_stake(kept_tokens, head_tokens, is_rewritten, period_seconds)
as table
    with periods as (
        select
            *,
            epoch(started_at)::bigint // nullif(period_seconds, 0) as period
        from with_costs(requests)
    ),

    readable as (
        select
            *,
            case
                when period_seconds = 0 then kept_tokens
                when lag(period) over by_model is distinct from period then kept_tokens
                when session_id is not null and lag(period) over by_thread < period
                    then greatest(kept_tokens, head_tokens)
                else cache_read_tokens
            end as readable_tokens
        from periods
        window
            by_model as (partition by account, model order by started_at),
            by_thread as (partition by session_id, agent_id order by started_at)
    ),

    -- A request that only reads does not show its TTL, so all take the workload's mean write price.
    totals as (
        select
            sum(greatest(cache_read_tokens - readable_tokens, 0) * input_rate) as as_input_usd,
            sum(greatest(cache_read_tokens - readable_tokens, 0) * read_rate) as as_read_usd,
            sum(cache_write_tokens * input_rate) as writes_as_input_usd,
            sum(listed_write_usd) as writes_usd,
            sum(
                least(cache_write_tokens, greatest(kept_tokens - cache_read_tokens, 0)) * input_rate
            ) / nullif(writes_as_input_usd, 0) as kept_write_share,
            coalesce(
                writes_usd / nullif(writes_as_input_usd, 0), avg(write_rate / nullif(input_rate, 0))
            ) as write_multiple
        from readable
        where cache_read_tokens is not null
    )

    select
        case
            when is_rewritten then as_input_usd * write_multiple - as_read_usd
            else
                as_input_usd - as_read_usd
                - coalesce((writes_usd - writes_as_input_usd) * (1 - kept_write_share), 0)
        end as extra_usd
    from totals;
