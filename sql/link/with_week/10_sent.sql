-- What was sent again is not always what could be read: the best candidate may be a changed prompt
-- or an older entry. Such a call has further parts, each with the last call that sent it unchanged.
-- They show in gaps and coverage, and hold no dollars.
create table intricate as
select distinct request_key
from choices
where has_blocks or faults > 0 or is_too_short;

create table every_part as
with sent as (
    select
        request_key,
        previous_key,
        kind,
        part,
        read_tokens,
        gap_ms,
        ttl_seconds,
        tokens as to_tokens,
        -- Whoever sent a longer prefix more recently also sent this one.
        coalesce(
            max(tokens) over (
                partition by request_key
                order by gap_ms asc, tokens desc, depth asc, kind desc, previous_key asc
                rows between unbounded preceding and 1 preceding
            ),
            0
        ) as from_tokens,
        evidence_of(kind, is_from_body, false, is_conversation) as evidence
    from choices
    semi join intricate using (request_key)
    where is_sent and (depth > 0 or not has_blocks or not is_from_body)
    qualify to_tokens > from_tokens
)

select
    picked.* replace (picked.is_sent and intricate.request_key is null as is_sent),
    picked.is_link as is_last_sent,
    true as is_priced
from picked
left join intricate using (request_key)

union all by name

select
    *,
    false as is_link,
    true as is_sent,
    -- The part whose gap is the request's. A sliver that is as good as rounding does not count.
    row_number() over (
        partition by request_key
        order by to_tokens - from_tokens >= rounding_tokens() desc, to_tokens desc
    ) = 1 as is_last_sent,
    false as is_priced
from sent;
