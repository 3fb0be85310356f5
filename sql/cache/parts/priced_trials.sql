-- The chosen sums of requests that used a cache, with what each token costs more if it is not read.
create or replace view priced_trials as
select
    *,
    case
        when caching != 'on' or part = 'tail' then input_rate
        when long_write_tokens > short_write_tokens then long_write_rate
        when short_write_tokens > 0 or coalesce(ttl_seconds, 0) not in (3600, 43200)
            then short_write_rate
        else long_write_rate
    end - coalesce(read_rate, input_rate) as miss_premium,
    (tokens - read_tokens - long_write_tokens - short_write_tokens) * input_rate
    + read_tokens * coalesce(read_rate, input_rate)
    + long_write_tokens * long_write_rate
    + short_write_tokens * short_write_rate as input_usd
from priced_sums(trial_sums);
