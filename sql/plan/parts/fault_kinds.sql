-- The faults that have a fix: the kind of its finding, and the cause of the misses that it ends.
create or replace view fault_kinds (fault, kind, cause) as
values
    ('timestamp', 'move_volatile_value', 'prefix_changed'),
    ('random_id', 'move_volatile_value', 'prefix_changed'),
    ('nonce', 'move_volatile_value', 'prefix_changed'),
    ('tool_order', 'sort_tools', 'prefix_changed'),
    ('key_order', 'sort_keys', 'prefix_changed'),
    ('tools', 'stabilise_prefix', 'prefix_changed'),
    ('system', 'stabilise_prefix', 'prefix_changed'),
    ('history', 'stabilise_prefix', 'prefix_changed'),
    ('settings', 'stabilise_prefix', 'prefix_changed'),
    ('unknown', 'stabilise_prefix', 'prefix_changed'),
    ('after_varying_content', 'move_marker', 'breakpoint'),
    ('beyond_lookback', 'move_marker', 'breakpoint'),
    ('unmarked', 'move_marker', 'breakpoint'),
    ('growing_message', 'move_marker', 'breakpoint'),
    ('rerouted', 'route_by_prefix', 'rerouted'),
    ('concurrent', 'warm_before_fan_out', 'concurrent'),
    ('paused', 'shorten_pauses', 'expired');
