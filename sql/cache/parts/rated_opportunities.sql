-- `opportunities`, each with its saving per 30 days and any reason to doubt it.
create or replace view rated_opportunities as
with projected as (
    select
        opportunities.*,
        -- A workload or a fault that began part-way is projected from its own days.
        greatest(epoch(least(settings.until, settings.data_until) - first_at) / 86400, 1)
            as own_days,
        if(
            own_days < settings.window_days * 0.9 and requests >= 20, own_days, settings.window_days
        ) as days,
        saving_usd * 30 / days as saving_30d_usd,
        -- Cents in the window are no basis for a projection.
        saving_30d_usd < settings.min_saving_usd
        or saving_usd < settings.min_saving_usd / 20 as is_too_small,
        -- A fix rests on the misses that it removes, and those are the model's error.
        if(policy is null, null, opportunities.overall.cost_error) as model_error
    from opportunities
    cross join settings
)

select
    *,
    saving_usd / nullif(overall.input_usd, 0) as share_of_input,
    case
        when saving_usd is null then null
        when kind = 'turn_off' and evidence in ('tokens', 'none')
            then 'Counts alone cannot show whether a fix or a longer TTL would save more.'
        when kind = 'turn_off' then null
        when
            epoch(overall.last_at - last_at) / 86400
            > greatest(days / 3, 4)
            then 'Last seen on ' || local_day(last_at) || ', so it may be fixed.'
        when kind = 'turn_on' and overall.uncounted_share > 0.5
            then 'The log has no cache fields, so caching may be on already.'
        when evidence = 'assumed'
            then 'An upper bound: it assumes that the requests share one prefix.'
        when is_trimming
            then 'An upper bound: a history that is no longer trimmed costs more to read.'
        when abs(model_error) > 0.1
            then 'The cache model does not fit this workload''s bill.'
        when evidence = 'tokens' and overall.unlinked_share > 0.2
            then 'From token counts alone, and many requests could not be linked.'
        when requests < 20 then 'It rests on fewer than 20 requests.'
    end as doubt
from projected;
