-- Input per turn in the three costliest conversations of each featured workload. Subagents count
-- in the cost and are not turns. Past 100 turns, a row is the mean of a run of them.
create or replace view report_turns as
with costliest as (
    select
        workload,
        session_id,
        sum(input_usd) as input_usd,
        row_number() over (
            partition by workload
            order by sum(input_usd) desc, sum(prompt_tokens) desc, session_id asc
        ) as place
    from costs
    semi join report_featured using (workload)
    where session_id is not null and started_at >= (select report_recent.since from report_recent)
    group by workload, session_id
    having count(*) > 1
    qualify place <= 3
),

turns as (
    select
        costliest.*,
        requests.uncached_tokens,
        requests.cache_read_tokens,
        requests.cache_write_tokens,
        row_number() over (
            partition by costliest.workload, costliest.place
            order by requests.started_at, requests.prompt_tokens
        ) as turn,
        count(*) over (partition by costliest.workload, costliest.place) as turns,
        max(requests.prompt_tokens) over (partition by costliest.workload, costliest.place)
            as peak_tokens
    from requests
    inner join costliest using (workload, session_id)
    where
        requests.agent_id is null
        and requests.started_at >= (select report_recent.since from report_recent)
)

select
    workload,
    session_id,
    place,
    input_usd,
    turns,
    peak_tokens,
    (select report_recent.cut_at from report_recent) as cut_at,
    min(turn) as first_turn,
    round(avg(cache_read_tokens))::bigint as read_tokens,
    round(avg(cache_write_tokens))::bigint as write_tokens,
    round(avg(uncached_tokens))::bigint as uncached_tokens
from turns
group by
    workload, session_id, place, input_usd, turns, peak_tokens, (turn - 1) // ((turns + 99) // 100)
order by place, first_turn;
