-- Synthetic calls: conversations on a shared head per workload, under a 5-minute TTL.
-- Every draw is a hash of the seed and the call's number, so threads cannot change the result.
create temp macro draw(number, purpose) as
((hash(xor(hash(number::bigint), hash(purpose || getvariable('seed')))) >> 11) + 0.5) / 2 ^ 53;

create temp table calls as
with numbered as (
    select
        range as number,
        max(if(draw(range, 'opens') * getvariable('turns') < 1, range, getvariable('first')))
            over (order by range) as opener
    from range(getvariable('first'), getvariable('first') + getvariable('requests'))
),

drawn as (
    select
        number,
        opener,
        number - opener as turn,
        -- Long conversations are compacted, as context windows are finite.
        turn // 150 as stretch,
        -- A few workloads have most of the traffic.
        floor(draw(opener, 'workload') ^ 2 * getvariable('workloads'))::integer as workload_number,
        case
            when turn = 0 then draw(number, 'start') * getvariable('days') * 86400
            when draw(number, 'pause') < 0.05 then 300 - 900 * ln(draw(number, 'gap'))
            else 3 - 15 * ln(draw(number, 'gap'))
        end as gap_seconds,
        if(
            getvariable('is_growing'), 40 - (400 * ln(draw(number, 'growth')))::integer, 0
        ) as new_tokens
    from numbered
),

sized as (
    select
        *,
        4200 + (draw(workload_number, 'head') * 3000)::integer as head_tokens,
        head_tokens
        + sum(new_tokens) over (partition by opener, stretch order by number) as cached_tokens,
        sum(gap_seconds) over (partition by opener order by number) as elapsed_seconds,
        -- These put the time in their system prompt, and so never hit.
        workload_number % 8 = 5 as is_volatile
    from drawn
)

select
    number,
    opener,
    turn,
    stretch,
    workload_number,
    is_volatile,
    head_tokens,
    new_tokens,
    'msg_01' || left(md5(getvariable('seed') || ':' || number), 22) as request_id,
    md5(getvariable('seed') || '/' || opener)::uuid::varchar as session_id,
    'synthetic-app-' || workload_number as workload,
    ['claude-sonnet-5', 'claude-opus-5', 'claude-haiku-4-5'][workload_number % 3 + 1] as model,
    getvariable('start') + to_milliseconds((elapsed_seconds * 1000)::bigint) as started_at,
    strftime(started_at, '%Y-%m-%dT%H:%M:%S.%gZ') as timestamp,
    (600 + draw(number, 'latency') * 2000)::integer as latency_ms,
    (3 + draw(number, 'question') * 60)::integer as uncached_tokens,
    case
        when is_volatile or draw(number, 'evicted') < 0.01 then 0
        when turn % 150 > 0 and gap_seconds <= 300 then cached_tokens - new_tokens
        else head_tokens
    end::integer as read_tokens,
    (cached_tokens - read_tokens)::integer as write_tokens,
    (20 + draw(number, 'answer') * 600)::integer as output_tokens
from sized;
