-- A TTL as the APIs spell it.
create or replace macro ttl_name(seconds) as
if(seconds < 3600, (seconds // 60) || 'm', (seconds // 3600) || 'h');
