-- Tells apart the calls that share a short id. Copies of a call have the same time, or else the
-- same input at nearly the same time.
update sightings set call = named.call
from (
    with compared as (
        select
            *,
            (started_at is not null, known_counts) as detail,
            epoch(started_at - lag(started_at) over alike) as gap_seconds,
            hash(prompt_tokens, cache_read_tokens) as input,
            gap_seconds is distinct from 0 and (
                gap_seconds > getvariable('longest_call_seconds')
                or input is distinct from lag(input) over alike
            ) is true as is_first
        from reusable
        window alike as (
            partition by key, started_at is null, known_counts
            order by started_at, prompt_tokens, cache_read_tokens
        )
    ),

    numbered as (
        select
            *,
            hash(key, detail, count(*) filter (is_first) over (
                partition by key, detail order by started_at, prompt_tokens, cache_read_tokens
            )) as candidate
        from compared
    ),

    candidates as (
        select
            key,
            detail,
            known_counts,
            candidate,
            min(started_at) as started_at,
            max(prompt_tokens) as prompt_tokens
        from numbered
        group by key, detail, known_counts, candidate
    ),

    -- A copy that lacks a time or a count belongs to the fuller one that it fits best.
    fits as (
        select
            part.candidate,
            whole.candidate as call,
            abs(epoch(whole.started_at - part.started_at)) as gap_seconds
        from candidates as part
        inner join candidates as whole on part.key = whole.key and part.detail < whole.detail
        where
            coalesce(gap_seconds, 0) <= getvariable('longest_call_seconds')
            and (
                part.prompt_tokens = whole.prompt_tokens or part.known_counts != whole.known_counts
            )
        qualify row_number() over (
            partition by part.candidate
            order by
                part.prompt_tokens != whole.prompt_tokens asc,
                whole.detail desc,
                gap_seconds asc,
                whole.started_at asc,
                whole.prompt_tokens asc
        ) = 1
    )

    select
        address,
        coalesce(fits.call, candidate) as call
    from numbered
    left join fits using (candidate)
) as named
where sightings.address = named.address;
