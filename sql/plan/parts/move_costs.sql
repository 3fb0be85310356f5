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
            if(policy = 'current', 'automatic', policy) as policy,
            position,
            sum(input_usd) as input_usd
        from plan_costs
        where mended = 0 and (policy = 'current') = (facts.mechanism = 'automatic')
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
