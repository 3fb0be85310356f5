-- The caching policies, simplest first, with how long each keeps a shared head, the rest of a
-- prompt, and a subagent's prompt. Each TTL on offer is one. `current` leaves every TTL as it is.
create or replace view policy_choices as
with ttls as (select distinct unnest(ttl_choices) as seconds from cache_rules),

choices (policy, head_seconds, tail_seconds, subagent_seconds, is_elaborate) as (
    values
        ('current', null, null, null, false),
        ('off', null, null, null, false),
        ('1h_main_5m_subagents', 3600, 3600, 300, false),
        ('1h_head_5m_tail', 3600, 300, null, true),
        ('5m_keepalive', 300, 300, null, true)
    union all
    select
        ttl_name(seconds) as policy,
        seconds as head_seconds,
        seconds as tail_seconds,
        null as subagent_seconds,
        false as is_elaborate
    from ttls
)

select
    *,
    row_number() over (
        order by is_elaborate asc, tail_seconds asc nulls first, subagent_seconds asc, policy asc
    ) as position
from choices;
