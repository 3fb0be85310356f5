-- One row per request that another layer also logged, under another id. Copies have the same
-- model and token counts, and start within two minutes of each other. Run on a few days at a time.
create or replace view matched_copies as
with calls as (
    select
        request_id,
        started_at,
        started_at::date as day,
        layer,
        coalesce(workload, '') as workload,
        undated_model(model) as model,
        hash(undated_model(model), prompt_tokens, output_tokens) as shape
    from requests_to_match
    where prompt_tokens > 0
),

shared_shapes as (
    select shape
    from calls
    group by shape
    having min(layer) != max(layer)
),

near_other_layer as (
    select
        *,
        started_at - lag(started_at) over (partition by shape order by started_at, request_id)
        > interval 2 minutes as is_after_pause
    from calls
    where shape in (select shared_shapes.shape from shared_shapes)
    window
        nearby as (
            partition by shape
            order by started_at
            range between interval 2 minutes preceding and interval 2 minutes following
        )
    qualify min(layer) over nearby != max(layer) over nearby
),

bursts as (
    select
        *,
        count(nullif(is_after_pause, false)) over (partition by shape order by started_at) as burst
    from near_other_layer
),

-- Equal calls pair off in order, so that one copy never stands for two calls.
numbered as (
    select
        *,
        hash(
            shape,
            burst,
            row_number() over (partition by shape, burst, layer order by started_at, request_id)
        ) as call_id
    from bursts
),

volumes as (
    select
        day,
        layer,
        workload,
        model,
        count(*) as requests
    from calls
    group by all
),

-- Unrelated busy workloads match now and then by chance, but not in a fifth of their calls.
pairs as (
    select
        own.request_id,
        own.started_at,
        own.layer,
        other.layer as other_layer
    from numbered as own
    inner join numbered as other on own.call_id = other.call_id and own.layer != other.layer
    inner join volumes as own_volume
        on
            own.day = own_volume.day
            and own.layer = own_volume.layer
            and own.workload = own_volume.workload
            and own.model = own_volume.model
    inner join volumes as other_volume
        on
            other.day = other_volume.day
            and other.layer = other_volume.layer
            and other.workload = other_volume.workload
            and other.model = other_volume.model
    qualify
        count(*)
            over (
                partition by
                    own.day, own.model, own.layer, own.workload, other.layer, other.workload
            )
        >= 0.2 * least(own_volume.requests, other_volume.requests)
)

select
    request_id,
    started_at,
    layer,
    list_sort(list_append(list(other_layer), layer)) as layers
from pairs
group by request_id, started_at, layer;
