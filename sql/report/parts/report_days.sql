-- One row per day that has requests.
create or replace view report_days as
select
    day,
    sum(requests) as requests,
    sum(prompt_tokens) as prompt_tokens,
    sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate,
    sum(input_usd) as input_usd,
    sum(no_cache_input_usd) as no_cache_input_usd,
    sum(saved_usd) as saved_usd,
    sum(saved_usd) / nullif(sum(no_cache_input_usd), 0) as saved_share,
    sum(lost_usd) as lost_usd
from report_usage
where day is not null
group by day
order by day;
