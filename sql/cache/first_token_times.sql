create or replace view first_token_times as
-- Counting per millisecond keeps memory bounded, which a quantile over the requests would not.
with counted as (
    select
        workload,
        provider,
        model,
        -- A call that read only a small head still had to process most of its prompt.
        if(cache_read_tokens * 2 >= prompt_tokens, 'hit', 'miss') as outcome,
        round(ttft_ms) as whole_ms,
        count(*) as calls,
        sum(prompt_tokens) as prompt_tokens
    from requests
    where ttft_ms is not null and cache_read_tokens is not null
    group by all
),

ranked as (
    select
        *,
        sum(calls) over (outcomes order by whole_ms) / sum(calls) over outcomes as share_as_quick
    from counted
    window outcomes as (partition by workload, provider, model, outcome)
)

select
    workload,
    provider,
    model,
    outcome,
    sum(calls)::bigint as requests,
    sum(prompt_tokens) / sum(calls) as mean_prompt_tokens,
    min(whole_ms) filter (share_as_quick >= 0.5) as median_ms,
    min(whole_ms) filter (share_as_quick >= 0.9) as p90_ms
from ranked
group by all;

comment on view first_token_times is
'One row per workload, model and outcome: time to the first token, where the log has it.';
comment on column first_token_times.workload is 'The application.';
comment on column first_token_times.provider is 'Who bills the calls.';
comment on column first_token_times.model is 'The serving model.';
comment on column first_token_times.outcome is
'hit if at least half the prompt was read, else miss.';
comment on column first_token_times.requests is 'Requests with a logged first token.';
comment on column first_token_times.mean_prompt_tokens is
'Their mean size. Compare outcomes only at like sizes.';
comment on column first_token_times.median_ms is 'Median time to the first token.';
comment on column first_token_times.p90_ms is 'Nine in ten were quicker than this.';
