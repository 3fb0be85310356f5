-- One row per workload, model and thing to do, in words: the plan, then what has no price.
create or replace view plan_steps as
with all_plans as materialized (select * from plans),

steps as (
    select * from planned_actions(all_plans)
    union all by name
    select * from unpriced_actions(all_plans)
),

named as (
    select
        steps.* exclude (step),
        all_plans.* exclude (traffic, days, evidence, scenarios, candidates, action_names),
        row_number() over (partition by traffic order by steps.step, action_name) as step,
        -- No marker or TTL takes effect until the gateway passes it on.
        if(policy != 'off', gateway_fault, null) as blocker,
        coalesce(blocker, action_name) as title,
        if(policy is null, asked_seconds, planned.tail_seconds) as seconds,
        if(blocker is not null and seconds != coalesce(asked_seconds, 300), action_name, null)
            as next_name,
        saving_usd * to_30_days as saving_30d_usd,
        -- One day says nothing of how the days differ.
        if(steps.days > 1, to_30_days, null) as range_scale
    from steps
    inner join all_plans using (traffic)
),

phrases as (
    select map(list(key[6:]), list(text)) as words
    from wording
    where starts_with(key, 'plan.')
),

worded as (
    select
        named.*,
        action_kinds.* exclude (action_name),
        map {
            'ttl': if(policy like '1h%', '1h', ttl_name(seconds)),
            'lifetime': duration_text(seconds),
            'seconds': ping_seconds()::varchar,
            'minutes': setting('keepalive_minutes')::varchar,
            'tokens': round(short_tokens, -1)::bigint::varchar,
            'least': min_tokens::varchar
        } as fillers,
        list_transform(
            [
                words['headline.' || title],
                concat_ws(
                    ' ',
                    words['check.' || doubt],
                    closest_action(words, audiences || ['any'], title),
                    words['finding.then'] || ' '
                    || closest_action(words, audiences, replace(next_name, 'on_', ''))
                ),
                replace(words['confirm.' || proof], '{field}', coalesce(
                    words['field.' || api || '.' || proof], words['field.' || api || '.reads']
                ))
            ],
            lambda template: fill(template, fillers)
        ) as texts,
        concat_ws(
            ' ',
            words['doubt.' || doubt],
            words['note.' || note],
            case when days <= 1 then words['note.hours'] when days < 7 then words['note.short'] end
        ) as caveat
    from named
    inner join action_kinds on named.title = action_kinds.action_name
    cross join phrases
),

staked as (
    select
        *,
        -- A step that a larger one needs is as large as that one.
        max(saving_30d_usd) over onwards as stake_30d_usd,
        -- Cents in the window are no basis for a projection.
        least(stake_30d_usd, 20 * max(saving_usd) over onwards) as size_usd,
        (size_usd < setting('min_saving_usd')) is true as is_small
    from worded
    window onwards as (partition by traffic order by step desc)
)

select
    columns('^(workload|provider|model|team|kind|policy|step|cause|evidence|model_error)$'),
    columns('^(began_at|days|request_count|(bill|saving|saving_30d|stake_30d)_usd)$'),
    texts[1] as headline,
    texts[2] as action,
    texts[3] as confirm_with,
    nullif(caveat, '') as caveat,
    low_usd * range_scale as low_30d_usd,
    high_usd * range_scale as high_30d_usd,
    -- The same small change in many workloads is one large finding.
    is_small
    and min(workload) over alike < max(workload) over alike
    and least(sum(saving_30d_usd) over alike, 20 * sum(saving_usd) over alike)
    >= setting('min_saving_usd') as is_shared,
    is_small and not is_shared as is_too_small,
    -- Too few requests in each workload can be enough in all of them.
    if(is_shared, nullif(doubt, 'few'), doubt) as own_doubt,
    if(own_doubt is null, 'firm', 'weak') as confidence
from staked
window alike as (partition by is_small, step, texts[2], nullif(doubt, 'few'));
