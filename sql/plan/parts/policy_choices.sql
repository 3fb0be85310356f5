-- The caching policies, simplest first, with how long each keeps a shared head, the rest of a
-- prompt, and a subagent's prompt. `current` leaves every TTL as it is.
create or replace view policy_choices (
    position, policy, head_seconds, tail_seconds, subagent_seconds, is_elaborate
) as
values
    (1, 'current', null, null, null, false),
    (2, 'off', null, null, null, false),
    (3, '5m', 300, 300, null, false),
    (4, '30m', 1800, 1800, null, false),
    (5, '1h_main_5m_subagents', 3600, 3600, 300, false),
    (6, '1h', 3600, 3600, null, false),
    (7, '12h', 43200, 43200, null, false),
    (8, '1h_head_5m_tail', 3600, 300, null, true),
    (9, '5m_keepalive', 300, 300, null, true);
