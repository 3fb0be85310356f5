create or replace view hit_rates as
with daily as (
    select
        day,
        workload,
        model,
        team,
        sum(requests)::bigint as requests,
        sum(known_requests)::bigint as known_requests,
        sum(hit_requests)::bigint as hit_requests,
        sum(prompt_tokens)::bigint as prompt_tokens,
        sum(known_prompt_tokens)::bigint as known_prompt_tokens,
        sum(uncached_tokens)::bigint as uncached_tokens,
        sum(cache_read_tokens)::bigint as cache_read_tokens,
        sum(cache_write_tokens)::bigint as cache_write_tokens
    from hourly_usage
    group by all
)

select
    day,
    workload,
    model,
    -- A log that omits the cache counts is no evidence of a miss.
    cache_read_tokens / nullif(known_prompt_tokens, 0) as token_hit_rate,
    hit_requests / nullif(known_requests, 0) as request_hit_rate,
    cache_read_tokens / nullif(cache_write_tokens, 0) as reads_per_write,
    requests,
    known_requests,
    hit_requests,
    prompt_tokens,
    known_prompt_tokens,
    uncached_tokens,
    cache_read_tokens,
    cache_write_tokens,
    team
from daily;

comment on view hit_rates is
'One row per day, workload, model and team: how much input came from the cache.';
comment on column hit_rates.day is 'Day in the chosen time zone. Null for requests with no time.';
comment on column hit_rates.workload is 'The application that made the calls.';
comment on column hit_rates.model is 'The serving model.';
comment on column hit_rates.team is 'The team that is charged.';
comment on column hit_rates.token_hit_rate is
'cache_read_tokens over known_prompt_tokens. Null if reads are not logged.';
comment on column hit_rates.request_hit_rate is
'hit_requests over known_requests. Null if reads are not logged.';
comment on column hit_rates.reads_per_write is
'Tokens read per token written. Null with no writes.';
comment on column hit_rates.requests is 'Number of requests.';
comment on column hit_rates.known_requests is 'Requests whose log states the cache reads.';
comment on column hit_rates.hit_requests is 'Requests that read anything from the cache.';
comment on column hit_rates.prompt_tokens is 'All input: uncached + read + written.';
comment on column hit_rates.known_prompt_tokens is
'Input of the requests whose log states the cache reads.';
comment on column hit_rates.uncached_tokens is 'Input billed at the plain rate.';
comment on column hit_rates.cache_read_tokens is 'Input read from the cache. Null if not logged.';
comment on column hit_rates.cache_write_tokens is 'Input written to the cache. Null if not logged.';
