-- One row per day on which a workload called a model that has no price.
create or replace macro price_alerts(hours) as table
    with days as (
        select
            day,
            workload,
            sum(unpriced_requests) as unpriced,
            list_sort(list(distinct coalesce(model, 'calls with no model'))) as models,
            min(hour) as first_hour,
            max(hour) as last_hour
        from query_table(hours)
        where unpriced_requests > 0
        group by all
    )

    select
        day,
        workload,
        'unpriced_model' as kind,
        concat(
            'No price for ', array_to_string(models, ', '), ', so the dollars leave out ',
            format('{:,}', unpriced), if(unpriced = 1, ' request', ' requests'), ' on ' || day,
            '. Add a price to the config.'
        ) as message,
        min(first_hour) over (partition by workload) as began_at,
        is_recent(last_hour) is not false as is_open
    from days;
