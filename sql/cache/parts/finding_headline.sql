-- A change, in a few words. `policy` is a description from `policy_grid`.
create or replace macro finding_headline(kind, detail, policy) as
case
    when kind = 'change_ttl' then 'Switch to ' || policy
    when kind = 'keep_alive' then 'Keep the cache alive while it is idle'
    when kind = 'turn_on' then 'Turn caching on, with ' || policy
    when kind = 'turn_off' then 'Turn caching off'
    when detail = 'timestamp' then 'Move the timestamp out of the prefix'
    when detail = 'random_id' then 'Move the random id out of the prefix'
    when kind = 'sort_tools' then 'Send the tools in a fixed order'
    when kind = 'sort_keys' then 'Send JSON keys in a fixed order'
    when detail = 'system' then 'Stop the system prompt from changing'
    when detail = 'history' then 'Stop the conversation history from changing'
    when kind = 'stabilise_prefix'
        then format('Stop the {} from changing', coalesce(detail, 'prefix'))
    when detail = 'after_varying_content' then 'Move the marker before the varying content'
    when detail = 'beyond_lookback' then 'Add a marker within look-back of the last one'
    when kind = 'move_marker' then 'Move the marker to the end of what repeats'
    when kind = 'route_by_prefix' then 'Route each prefix to one deployment'
    when kind = 'warm_before_fan_out' then 'Warm the cache before the fan-out'
    when detail = 'ttl' then 'Log the TTL: writes last an hour and cost more than is shown here'
    when kind = 'log_cache_fields' then 'Start logging the cache fields'
end;
