-- The stored form of `gaps`.
create or replace temp view gaps as
select
    batch_requests.request_id,
    previous.request_id as previous_request_id,
    case
        when stretches.kind = 'block'
            then block_prefix_id(
                bodies.prompt.block_hashes, bodies.prompt.head_blocks, stretches.depth
            )
        when stretches.kind = 'key' then batch_requests.prefix_id
        when is_thread(stretches.kind)
            then session_prefix_id(batch_requests.session_id, batch_requests.agent_id)
        else sized_prefix_id(
            stretches.kind, stretches.end_tokens, stretches.is_fixed_size or calls.is_conversation
        )
    end as prefix_id,
    case
        when stretches.kind = 'block'
            then if(stretches.depth <= bodies.prompt.head_blocks, 'head', 'conversation')
        when is_thread(stretches.kind) or stretches.kind = 'resumed' then 'conversation'
        when stretches.kind = 'head' then 'head'
        when stretches.kind != 'read' then 'prefix'
        when calls.is_conversation then 'head'
        else if(stretches.is_fixed_size, 'prefix', 'conversation')
    end as part,
    stretches.stretch_tokens as tokens,
    stretches.end_tokens,
    if(
        calls.caching = 'unknown',
        null,
        greatest(
            stretches.stretch_tokens - greatest(stretches.end_tokens - calls.read_tokens, 0), 0
        )
    ) as read_tokens,
    stretches.gap_seconds,
    evidence_of(stretches.kind, calls.is_conversation, bodies.prompt.head_hash is not null)
        as evidence,
    batch_requests.started_at,
    batch_requests.provider,
    batch_requests.stored_model as model,
    batch_requests.workload,
    calls.day_number
from stretches
inner join calls on stretches.call_id = calls.call_id
inner join batch_requests on calls.request_key = batch_requests.request_key
inner join senders as previous on stretches.previous_id = previous.call_id
left join bodies on stretches.call_id = bodies.call_id and in_slice(bodies.call_id)
where in_slice(stretches.call_id);
