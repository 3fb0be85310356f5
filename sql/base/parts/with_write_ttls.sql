-- Every row of a table of requests, with all of its writes given a TTL. A write whose TTL is not
-- stated takes the markers' TTL, else the provider's default.
create or replace macro with_write_ttls(table_name) as table
    with remainders as (
        select
            *,
            cache_write_tokens
            - coalesce(write_5m_tokens, 0)
            - coalesce(write_1h_tokens, 0)
            - coalesce(write_30m_tokens, 0)
            - coalesce(write_12h_tokens, 0) as unstated_tokens,
            -- A gateway drops a marker that is meant for the other family of models.
            case
                when unstated_tokens is null or unstated_tokens <= 0 then 0
                when other_write_multiple(provider, model, marker_ttl_seconds) is not null
                    then marker_ttl_seconds
                when default_ttl(provider, model) = 1800
                    then if(marker_ttl_seconds = 43200, 43200, 1800)
                else if(marker_ttl_seconds = 3600, 3600, 300)
            end as unstated_ttl
        from query_table(table_name)
    )

    select
        * exclude (unstated_tokens, unstated_ttl) replace ( -- noqa: AM04
            written_at(300, write_5m_tokens, unstated_ttl, unstated_tokens) as write_5m_tokens,
            written_at(3600, write_1h_tokens, unstated_ttl, unstated_tokens) as write_1h_tokens,
            written_at(1800, write_30m_tokens, unstated_ttl, unstated_tokens) as write_30m_tokens,
            written_at(43200, write_12h_tokens, unstated_ttl, unstated_tokens) as write_12h_tokens
        )
    from remainders;
