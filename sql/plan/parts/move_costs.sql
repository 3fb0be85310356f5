-- One row per policy of the model that `moved_totals` went to, beside today's bill.
create or replace macro move_costs(moved_table, target_table) as table
    with answers as (
        select sum(tokens * output_rate) / sum(tokens) as output_rate
        from query_table(moved_table)
    ),

    today as (
        select
            sum(output_tokens) as output_tokens,
            sum(input_usd + coalesce(output_usd, 0)) as today_usd
        from hourly_usage
    ),

    offered as (
        select
            if(one.policy = 'current', 'automatic', one.policy) as policy,
            one.position,
            sum(one.usd) as input_usd
        from plans_for(moved_table)
        cross join unnest(scenarios) as each_scenario (one)
        where one.ended = [] and (one.policy = 'current') = (mechanism = 'automatic')
        group by all
    )

    select
        offered.policy,
        offered.input_usd,
        today.output_tokens * target.token_ratio * answers.output_rate as output_usd,
        offered.input_usd + coalesce(output_usd, 0) as total_usd,
        today.today_usd,
        round(today_usd - total_usd, 9) as saving_usd,
        today_usd - target.plan_saving_usd as planned_usd,
        row_number() over (order by round(total_usd, 9), offered.position) = 1 as is_best
    from offered
    cross join answers
    cross join today
    cross join query_table(target_table) as target
    order by offered.position;
