-- Every row of a table of requests, with what it could have read beside what it did. An untimed
-- request has no links.
create or replace temp macro outcomes(table_name) as table
    with shapes as (
        select
            call_id,
            prompt.head_hash is not null as is_body,
            -- A head with no marker of its own has no TTL of its own.
            if(
                prompt.marks[1] > prompt.head_blocks,
                0,
                coalesce(prompt.block_tokens[nullif(prompt.head_blocks, 0)], 0)
            ) as head_tokens,
            prompt.block_tokens[prompt.marks[-1]] as marker_tokens,
            prompt.block_tokens[-2] as all_but_last_tokens,
            block_prefix_id(prompt.block_hashes, prompt.head_blocks, prompt.marks[-1])
                as body_prefix_id
        from bodies
    ),

    joined as (
        select
            requests.* exclude (stored_model, model, has_blocks, is_after_compaction),
            requests.stored_model as model,
            calls.* exclude (
                request_key, request_id, prefix_tokens, long_write_tokens, head_tokens
            ),
            deepest.* exclude (call_id),
            shapes.* exclude (call_id, head_tokens),
            reach.* exclude (call_id, sent_tokens, predicted_tokens),
            previous.request_id as previous_request_id,
            coalesce(if(deepest.is_plain, deepest.tokens, reach.sent_tokens), 0) as sent_tokens,
            coalesce(
                if(deepest.is_plain, deepest.expected_tokens, reach.predicted_tokens), 0
            ) as predicted_tokens,
            -- A key's prefix has a marker of its own only if something is ever read.
            coalesce(
                shapes.head_tokens,
                calls.head_tokens,
                if(calls.has_stream_reads, calls.key_tokens, null),
                0
            ) as marked_head_tokens
        from query_table(table_name) as requests
        left join calls on requests.request_key = calls.request_key
        left join deepest_links as deepest
            on calls.call_id = deepest.call_id and in_slice(deepest.call_id)
        left join reach on calls.call_id = reach.call_id and in_slice(reach.call_id)
        left join shapes on calls.call_id = shapes.call_id and in_slice(shapes.call_id)
        left join senders as previous on deepest.previous_id = previous.call_id
        where in_slice(calls.call_id)
    )

    select
        * replace (
            coalesce(day_number, -1) as day_number,
            coalesce(caching::varchar, 'untimed') as caching,
            case
                when has_blocks then body_prefix_id
                when prefix_id is not null then prefix_id
                when is_conversation or is_thread(kind) then session_prefix_id(session_id, agent_id)
                when kind is not null then sized_prefix_id(kind, sent_tokens, is_fixed_size)
                when caching = 'on' then sized_prefix_id('written', cached_tokens, true)
            end as prefix_id
        ),
        evidence_of(kind, is_conversation, is_body) as evidence,
        -- What is read or written, or would be with a marker in the natural place.
        case
            when is_caching(caching) then cached_tokens
            when is_body and not is_conversation and is_continuation is not true
                then coalesce(
                    marker_tokens,
                    nullif(greatest(all_but_last_tokens, sent_tokens), 0),
                    size_tokens
                )
            when has_blocks or is_conversation or is_thread(kind) then size_tokens
            when size_tokens is not null
                then least(coalesce(nullif(sent_tokens, 0), prefix_tokens), size_tokens)
        end as cacheable_tokens,
        cacheable_tokens >= min_tokens or is_caching(caching) as is_long_enough,
        if(marked_head_tokens < min_tokens, 0, least(marked_head_tokens, cacheable_tokens))
            as head_tokens,
        if(is_caching(caching), least(predicted_tokens, cached_tokens), 0) as predicted_read_tokens,
        -- A read near an estimated size, or within the provider's interval, reads that entry.
        if(
            (exact_predicted_tokens < predicted_tokens and read_tokens >= predicted_tokens * 0.6)
            or (read_tokens > 0 and predicted_tokens - read_tokens < interval_tokens),
            greatest(read_tokens, predicted_tokens),
            read_tokens
        ) as held_tokens
    from joined;

-- The few requests that missed, or that would under some policy.
create or replace temp table setback_requests as
select *
from batch_requests
where
    missed_tokens >= rounding_tokens()
    or request_key in (select calls.request_key from calls semi join reach using (call_id));

create or replace temp view setback_outcomes as
select * from outcomes(setback_requests);
