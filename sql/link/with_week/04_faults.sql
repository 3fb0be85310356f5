-- The candidates, each with its gap and with whatever else stood in the way of reading it. Ids and
-- counts show what this step can; the next adds what bodies show.
create table paired as
with earlier as (
    select * from senders
    where request_key in (select candidates.previous_key from candidates)
),

joined as (
    select
        candidates.* exclude (tokens, depth, is_guess, ttl_seconds),
        coalesce(candidates.depth, 0) as depth,
        candidates.tokens // own.step_tokens * own.step_tokens as tokens,
        own.* exclude (request_key, is_conversation),
        own.is_conversation or candidates.kind = 'turn' as is_conversation,
        gap_ms(earlier.started_us, own.started_us) as gap_ms,
        own.size_tokens - earlier.size_tokens as growth_tokens,
        candidates.tokens >= earlier.size_tokens as is_continuation,
        candidates.kind in ('turn', 'resumed') as is_turn,
        -- The earlier call's entry need no longer be kept warm for its own sake.
        is_turn
        or (candidates.kind = 'key' and not own.is_conversation)
        or candidates.tokens + rounding_tokens() > earlier.cached_tokens
        or not (is_caching(earlier.caching) or earlier.is_conversation) as is_renewal,
        case
            when is_turn or candidates.kind = 'provider' then 'conversation'::prompt_part
            when own.is_conversation or candidates.kind = 'head' then 'head'::prompt_part
            when
                candidates.kind = 'size'
                and earlier.read_tokens not in (0, own.read_tokens, candidates.tokens)
                and own.cached_tokens > candidates.tokens
                then 'conversation'::prompt_part
            else 'prefix'::prompt_part
        end as part,
        case
            when not is_caching(own.caching) then own.short_ttl
            when candidates.ttl_seconds is not null then candidates.ttl_seconds
            -- No write of this prefix is in sight, so go by this call.
            when own.long_to > 0 then own.long_ttl
            when
                own.promises_hits
                and own.read_tokens >= candidates.tokens
                and gap_ms > own.short_ttl * 1000
                then own.long_ttl
            else own.short_ttl
        end as ttl,
        case
            when part != 'conversation' then null
            when earlier.model_key != own.model_key then 'model_switched'::break_kind
            when own.stated_break is not null then own.stated_break
            when
                is_caching(own.caching)
                and own.size_tokens < earlier.size_tokens * compacted_share()
                then 'compacted'::break_kind
        end as break_cause,
        -- Reasoning models drop their last thoughts, which spares an automatic cache.
        is_turn
        and own.caching = 'on'
        and own.size_tokens + rounding_tokens() <= earlier.cached_tokens as has_shrunk,
        if(break_cause = 'model_switched', null, route_change(own.place_key, earlier.place_key))
            as route_change,
        -- A turn follows the answer to the turn before, unless the log shows otherwise.
        gap_ms < earlier.response_wait_ms
        and earlier.read_tokens < candidates.tokens
        and candidates.is_awaited is not false
        and (earlier.is_wait_logged or not is_turn) as is_concurrent,
        -- A size that was read or written proves itself long enough.
        candidates.tokens < own.min_tokens
        and not (own.caching = 'on' and candidates.tokens in (own.read_tokens, own.cached_tokens))
            as is_too_short,
        own.version_key != earlier.version_key as has_new_version,
        own.prefix_key != earlier.prefix_key as has_new_key,
        candidates.is_guess
        and case candidates.kind
            when 'size' then earlier.read_tokens != candidates.tokens
            -- Two writes of different size under one name may not be the prefix that it says.
            when 'key' then own.cached_tokens != earlier.cached_tokens and gap_ms > ttl * 1000
            else true
        end as is_guess,
        case
            -- A small side call on another model continues nothing.
            when earlier.model_key != own.model_key
                then
                    is_caching(earlier.caching)
                    and own.size_tokens >= earlier.size_tokens * continued_share()
                    and earlier.size_tokens >= own.size_tokens * compacted_share()
            -- Two writes of one size on different reads are different prompts.
            when candidates.kind = 'size' and own.read_tokens between 1 and candidates.tokens - 1
                then earlier.read_tokens in (0, own.read_tokens, candidates.tokens)
            when candidates.depth is null and is_caching(own.caching)
                then coalesce(is_caching(earlier.caching), true)
            else true
        end as is_plausible
    from candidates
    inner join asking_calls as own using (request_key)
    left join earlier on candidates.previous_key = earlier.request_key
)

select * rename (ttl as ttl_seconds)
from joined
where gap_ms <= followed_days() * 86400000 or kind = 'provider';
