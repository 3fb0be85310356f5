-- One row per request, with the shape that its copies in other layers share: model, input, output.
create table shapes as
with calls as (
    select
        request_id,
        started_at,
        -- The days on both sides of a midnight must judge the calls around it alike.
        if(
            (started_at - copy_reach())::date = (started_at + copy_reach())::date,
            started_at::date + interval 12 hours,
            (started_at + copy_reach())::date
        ) as period,
        layer,
        provider,
        hash(layer, text_hash(workload), undated_model(model)) as stream,
        hash(undated_model(model), output_tokens) as answer,
        prompt_tokens,
        uncached_tokens,
        cache_read_tokens,
        latency_ms
    from requests_to_match
    where prompt_tokens > 0 and layer is not null
),

-- A log with no cache counts may state only the uncached input. It takes the whole input of the
-- nearest call that had as much uncached.
unstated as (
    select *
    from calls
    where cache_read_tokens is null
),

cached as (
    select *
    from calls
    where prompt_tokens > uncached_tokens and answer in (select unstated.answer from unstated)
),

completed as (
    select
        unstated.request_id,
        if(earlier.layer != unstated.layer, unstated.started_at - earlier.started_at, null) as back,
        if(later.layer != unstated.layer, later.started_at - unstated.started_at, null) as ahead,
        if(back = least(back, ahead), earlier.prompt_tokens, later.prompt_tokens) as whole_tokens
    from unstated
    asof left join cached as earlier
        on
            unstated.answer = earlier.answer
            and unstated.prompt_tokens = earlier.uncached_tokens
            and unstated.started_at >= earlier.started_at
    asof left join cached as later
        on
            unstated.answer = later.answer
            and unstated.prompt_tokens = later.uncached_tokens
            and unstated.started_at <= later.started_at
    where least(back, ahead) <= to_seconds(copy_seconds())
)

select
    calls.request_id,
    calls.started_at,
    calls.period,
    calls.layer,
    calls.provider,
    calls.stream,
    calls.cache_read_tokens,
    calls.latency_ms,
    hash(calls.answer, coalesce(completed.whole_tokens, calls.prompt_tokens)) as shape
from calls
left join completed using (request_id);
