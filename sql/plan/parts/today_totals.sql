-- One row for all the selected traffic, to hold a move against: its bill, and with `after_plan`
-- the faults that the plan ends.
create or replace macro today_totals(after_plan) as table
    with usage as (
        select
            sum(output_tokens) as output_tokens,
            sum(input_usd) as today_input_usd,
            sum(output_usd) as today_output_usd,
            sum(unpriced_requests) > 0 as has_unpriced
        from hourly_usage
    ),

    plans as (
        select
            flatten(list([fix.fault for fix in mends] || facts.stopped)) as faults,
            sum(facts.bill_usd - input_usd) as plan_saving_usd,
            arg_max(facts.evidence, facts.all_tokens) as evidence
        from plan_costs
        where is_planned
    )

    select
        usage.*,
        plans.evidence,
        plans.plan_saving_usd,
        if(after_plan, plans.faults, []) as ended
    from usage
    cross join plans;
