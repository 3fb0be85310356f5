-- A stored row gives way to its successor in a new edition of its log: the same file grown,
-- corrected or renamed, rather than another under its name. This step pairs the rows that are one
-- call by their ids, the next pairs the rest, and the pairs vote on which logs are editions.
create view old_rows as
select
    stored_rows.*,
    old_logs.* exclude (source, mapping),
    -- A name that is used every night has rows from still earlier logs too.
    (stored_rows.line > old_logs.last_line) is true as is_past_the_end
from stored_rows
inner join old_logs on stored_rows.reading = hash(hash(old_logs.source), old_logs.mapping);

create table vanished as
select * from old_rows
semi join changed_logs using (log)
anti join new_rows using (call);

create table newcomers as
select * from new_rows
anti join stored_rows using (call)
where exists (from vanished);

-- A record that only says less or more, as a stream's start does, is a further copy.
create macro contradicts(new, old) as
new.content != old.content and new.known_counts >= old.known_counts and (
    list_bool_or(list_transform(list_zip(new.stated, old.stated), lambda two: two[1] != two[2]))
    or (new.is_final and old.is_final and new.output_tokens != old.output_tokens)
    or (new.output_tokens = old.output_tokens and new.started_at != old.started_at)
);

create table same_calls as
select
    old.address,
    call,
    old.log as old_log,
    new.log as new_log,
    old.is_misread,
    old.line = new.line as is_in_place,
    old.log = new.log and not old.is_past_the_end as is_same_name,
    is_same_name or (is_in_place and old.layer = new.layer) as is_vote,
    -- A correction would also undo what other logs added to the row.
    is_same_name and not old.is_combined and contradicts(new, old) as is_correction,
    new.line > old.last_line as is_past_the_end
from old_rows as old
inner join new_rows as new using (call);

insert into votes
select
    old_log,
    new_log,
    count(distinct call) as votes,
    count(distinct call) filter (is_in_place) as in_place,
    true as shares_an_id
from same_calls
where is_vote
group by old_log, new_log;

-- The calls of the shorter log. A name that is used every night has more calls than lines.
create macro shorter(old_log, new_log) as
least(
    (
        select log_sizes.calls from log_sizes
        where log_sizes.log = old_log and log_sizes.is_stored
    ),
    (
        select log_sizes.calls from log_sizes
        where log_sizes.log = new_log and not log_sizes.is_stored
    ),
    (
        select max(old_logs.last_line) from old_logs
        where hash(old_logs.source) = old_log
    )
);

-- Most of the shorter log agrees. A shared id settles a tie, as when one row of two was cut short.
create view editions as
with agreements as (
    select
        old_log,
        new_log,
        sum(votes) as total,
        2 * sum(in_place) > total as keeps_lines,
        bool_or(shares_an_id)::integer as tie_break
    from votes
    where old_log in (select hash(old_logs.source) from old_logs)
    group by old_log, new_log
)

select
    old_log,
    new_log,
    keeps_lines
from agreements
where 2 * total + tie_break > shorter(old_log, new_log) and (keeps_lines or total > 1)
union
select
    hash(source) as old_log,
    hash(source) as new_log,
    true as keeps_lines
from old_logs
where is_unchanged;

-- The stored rows that are replaced if the two logs prove to be editions.
create table succeeded (address bigint, old_log ubigint, new_log ubigint);

create view replaced as
select address from succeeded
semi join editions using (old_log, new_log)
union
select address from same_calls
left join editions using (old_log, new_log)
where
    if(
        is_misread,
        old_log = new_log or keeps_lines is not null,
        -- What was only appended to a log is a further copy.
        is_correction and keeps_lines is not null and (keeps_lines and is_past_the_end) is not true
    );

create macro own_key(sighting) as if(is_made_up(sighting.request_id), null, sighting.key);

create macro may_be_one_call(old, new) as
-- Two ids that the logs themselves gave are two calls, unless the old log ended within its id.
(
    old.key = new.key
    or is_made_up(old.request_id)
    or is_made_up(new.request_id)
    or (old.line = old.last_line and starts_with(new.request_id, old.request_id))
    or (
        old.has_other_ids
        and coalesce(old.started_at = new.started_at, old.prompt_tokens = new.prompt_tokens)
    )
    -- A span's own ids stand in for the call's only until a better reading finds that.
    or (old.is_misread and regexp_matches(old.request_id, '^otel-|^[0-9a-f]{32}-[0-9a-f]{16}$|=-'))
)
-- A correction leaves a call its size, or else its names and its time or its answer.
and (
    old.is_misread
    or old.prompt_tokens = new.prompt_tokens
    or (
        (old.workload != new.workload or old.model != new.model) is not true
        and (
            old.started_at = new.started_at
            or (old.is_final and old.output_tokens = new.output_tokens)
            or (old.line = old.last_line and old.output_tokens is null)
        )
    )
);
