-- All that the log shows between a request and its link, with commas.
create or replace macro factor_names(route_change, has_new_version, has_new_key, preceded_by) as
concat_ws(
    ',',
    route_change,
    if(has_new_version, 'version', null),
    if(has_new_key, 'cache_key', null),
    nullif(preceded_by, '')
);
