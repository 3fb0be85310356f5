-- The TTLs at which coverage is measured, with their place in the lists of `reuse_totals`.
create or replace view ttl_grid as
select
    unnest([300, 1800, 3600, 43200, 86400]) as ttl_seconds,
    unnest([1, 2, 3, 4, 5]) as position;
