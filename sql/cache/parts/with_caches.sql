-- Every row of a table of renamed sums or losses, with what is known of its cache.
create or replace macro with_caches(table_name) as table
    select
        sums.*,
        caches.* exclude (provider, model, ttl_seconds),
        sums.shortfall_tokens >= if(sums.caching = 'automatic', caches.step_tokens, 1) as is_missed
    from query_table(table_name) as sums
    left join caches
        on
            sums.provider is not distinct from caches.provider
            and sums.model is not distinct from caches.model
            and sums.ttl_seconds = caches.ttl_seconds;
