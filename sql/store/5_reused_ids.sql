-- Tells apart the calls that share an id. Copies of a call agree on the input, on the labels that
-- both have and on any final output, and are no further apart than the call can have lasted.
create macro call_seconds(output_tokens) as
least(output_tokens * getvariable('slowest_token_seconds'), getvariable('longest_call_seconds'));

update sightings set call = named.call
from (
    with described as (
        select
            *,
            [
                started_at is not null,
                known_counts = 7,
                is_final,
                model is not null,
                workload is not null,
                session is not null
            ] as known,
            (known, known_counts, layer) as detail,
            hash(key, detail, prompt_tokens, cache_read_tokens, model, workload, session) as alike
        from sightings
        semi join reusable using (key)
    ),

    -- Records that are alike are one call if they have one time, or one answer. Tiny answers are
    -- equal by chance too often, so their times may differ only by rounding.
    compared as (
        select
            *,
            epoch(started_at - lag(started_at) over in_order) as gap_seconds,
            gap_seconds is distinct from 0 and (
                gap_seconds >= if(is_final, call_seconds(output_tokens), 1)
                or output_tokens != lag(output_tokens) over in_order
            ) is true as is_first
        from described
        window in_order as (partition by alike order by started_at, output_tokens)
    ),

    numbered as (
        select
            *,
            hash(alike, count(*) filter (is_first) over (
                partition by alike order by started_at, output_tokens
            )) as candidate
        from compared
    ),

    candidates as (
        select distinct on (candidate)
            *,
            detail = max(detail) over (partition by key) as is_fullest,
            known_counts = max(known_counts) over (partition by key) as has_all_counts
        from numbered
        order by candidate asc, started_at asc, output_tokens desc
    ),

    -- A copy that lacks a count may state its input differently, and is held against every input.
    wholes as (
        select
            *,
            unnest([prompt_tokens, -1]) as input
        from candidates
    ),

    -- A copy that lacks a time, a count or a label belongs to the fuller one that it fits best.
    fits as (
        select
            part.candidate,
            whole.candidate as call,
            abs(epoch(whole.started_at - part.started_at)) as apart_seconds
        from candidates as part
        inner join wholes as whole
            on
                part.key = whole.key
                and if(part.has_all_counts, part.prompt_tokens, -1) = whole.input
        where
            not part.is_fullest
            and part.detail < whole.detail
            and coalesce(apart_seconds, 0)
            <= call_seconds(whole.output_tokens + getvariable('stream_start_tokens'))
            and (
                part.prompt_tokens = whole.prompt_tokens or part.known_counts != whole.known_counts
            )
            and (
                part.layer = whole.layer and (
                    part.model != whole.model
                    or part.workload != whole.workload
                    or part.session != whole.session
                    or (
                        part.is_final and whole.is_final and apart_seconds > 0
                        and part.output_tokens != whole.output_tokens
                    )
                )
            ) is not true
        qualify row_number() over (
            partition by part.candidate
            order by
                part.prompt_tokens != whole.prompt_tokens asc,
                whole.detail desc,
                apart_seconds asc,
                whole.started_at asc,
                whole.alike asc
        ) = 1
    )

    select
        address,
        coalesce(fits.call, candidate) as call
    from numbered
    left join fits using (candidate)
) as named
where sightings.address = named.address;
