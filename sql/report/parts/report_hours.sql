-- `hourly_usage`, with the parts of it that the report's figures cannot cover.
create or replace view report_hours as
select
    * exclude (known_requests, hit_requests, write_requests),
    prompt_tokens - known_prompt_tokens as unknown_tokens,
    if(saved_usd is null, 0, known_prompt_tokens) as measured_tokens,
    if(day is null, prompt_tokens, 0) as untimed_tokens,
    requests - known_requests as unknown_requests,
    if(day is null, requests, 0) as untimed_requests,
    -- No misses means no loss only where times, prices and cache counts could have shown some.
    if(day is not null and saved_usd is not null and requests > 0, 0, null)::double as lost_usd
from hourly_usage;
