-- `selected_reuse` with rates, and with writes in two classes: the default TTL and the longer one.
create or replace view priced_reuse as
select
    *,
    coalesce(cache_read_tokens, 0) as read_tokens,
    coalesce(write_1h_tokens + write_12h_tokens, 0) as long_write_tokens,
    coalesce(write_5m_tokens + write_30m_tokens, 0) as short_write_tokens,
    if(write_12h_tokens > 0, write_12h_rate, coalesce(write_1h_rate, write_12h_rate))
        as long_write_rate,
    if(write_30m_tokens > 0, write_30m_rate, coalesce(write_5m_rate, write_30m_rate))
        as short_write_rate
from priced(selected_reuse);
