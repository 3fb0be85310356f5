-- The caching policies, simplest first, with their place in the lists of `reuse_totals`.
create or replace view policy_grid (position, policy, is_long, needed_ttls, description) as
values
    (1, '5m', false, [300], 'the 5-minute TTL'),
    (2, '30m', false, [1800], 'the 30-minute TTL'),
    (3, '1h', true, [3600], 'the 1-hour TTL'),
    (4, '12h', true, [43200], 'the 12-hour TTL'),
    (5, '1h_head_5m_tail', false, [300, 3600], 'a 1-hour head and a 5-minute tail'),
    (6, '5m_keepalive', false, [300], 'the 5-minute TTL with keep-alive pings');
