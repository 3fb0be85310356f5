create or replace view requests as
with selected as (
    select
        * exclude (prompt) replace (
            workload_name(workload) as workload,
            model_name(model) as model,
            coalesce(workload_team(workload), team) as team
        ),
        cache_write_tokens
        - coalesce(write_5m_tokens, 0)
        - coalesce(write_1h_tokens, 0)
        - coalesce(write_30m_tokens, 0)
        - coalesce(write_12h_tokens, 0) as unstated_tokens
    from stored_requests
    where is_selected(started_at, workload, provider, model)
),

-- A write whose TTL is not stated takes the markers' TTL, else the provider's default. A gateway
-- drops a marker that is meant for the other family of models.
assigned as (
    select
        *,
        case
            when unstated_tokens <= 0 then 0
            when default_ttl(provider, model) = 1800
                then if(marker_ttl_seconds = 43200, 43200, 1800)
            else if(marker_ttl_seconds = 3600, 3600, 300)
        end as unstated_ttl
    from selected
)

select
    * exclude (unstated_tokens, unstated_ttl) replace (
        written_at(300, write_5m_tokens, unstated_ttl, unstated_tokens) as write_5m_tokens,
        written_at(3600, write_1h_tokens, unstated_ttl, unstated_tokens) as write_1h_tokens,
        written_at(1800, write_30m_tokens, unstated_ttl, unstated_tokens) as write_30m_tokens,
        written_at(43200, write_12h_tokens, unstated_ttl, unstated_tokens) as write_12h_tokens
    ),
    local_day(started_at) as day
from assigned;

comment on view requests is
'One row per billed model call. Null means that the log did not say, which is not zero.';
comment on column requests.day is 'Day in the chosen time zone. Null for requests with no time.';
