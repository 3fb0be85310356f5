create or replace view first_token_times as
select
    workload,
    provider,
    model,
    -- A call that read only a small head still had to process most of its prompt.
    if(cache_read_tokens * 2 >= prompt_tokens, 'hit', 'miss') as outcome,
    count(*) as requests,
    median(prompt_tokens) as median_prompt_tokens,
    median(ttft_ms) as median_ms,
    quantile_cont(ttft_ms, 0.9) as p90_ms
from requests
where ttft_ms is not null and cache_read_tokens is not null
group by all;

comment on view first_token_times is
'One row per workload, model and outcome: time to the first token, where the log has it.';
comment on column first_token_times.workload is 'The application.';
comment on column first_token_times.provider is 'Who bills the calls.';
comment on column first_token_times.model is 'The serving model.';
comment on column first_token_times.outcome is 'hit if at least half the prompt was read, else miss.';
comment on column first_token_times.requests is 'Requests with a logged first token.';
comment on column first_token_times.median_prompt_tokens is
'Their median size. Compare outcomes only at like sizes.';
comment on column first_token_times.median_ms is 'Median time to the first token.';
comment on column first_token_times.p90_ms is 'Nine in ten were quicker than this.';
