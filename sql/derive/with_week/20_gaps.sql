-- The stored form of `gaps`.
create or replace temp view gaps as
select
    batch_requests.request_id,
    previous.request_id as previous_request_id,
    prefix_name(
        batch_requests,
        stretches.kind,
        stretches.depth,
        stretches.end_tokens,
        stretches.is_fixed_size or calls.is_conversation
    ) as prefix_id,
    case
        when stretches.kind = 'block'
            then if(stretches.depth <= batch_requests.prompt.head_blocks, 'head', 'conversation')
        when stretches.kind in ('thread', 'resumed') then 'conversation'
        when stretches.kind = 'head' then 'head'
        when stretches.kind != 'read' then 'prefix'
        when calls.is_conversation then 'head'
        else if(stretches.is_fixed_size, 'prefix', 'conversation')
    end as part,
    stretches.tokens,
    stretches.end_tokens,
    greatest(
        least(calls.read_tokens, stretches.end_tokens) - stretches.end_tokens + stretches.tokens, 0
    ) as read_tokens,
    stretches.gap_seconds,
    evidence_of(
        stretches.kind, calls.is_conversation, batch_requests.prompt.head_hash is not null
    ) as evidence,
    batch_requests.started_at,
    batch_requests.provider,
    batch_requests.stored_model as model,
    batch_requests.workload,
    batch_requests.account,
    batch_requests.layer,
    day_of(calls.call_id) as day_number
from stretches
inner join calls on stretches.call_id = calls.call_id
inner join batch_requests on calls.request_key = batch_requests.request_key
inner join senders as previous on stretches.previous_id = previous.call_id;
