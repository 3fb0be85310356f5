-- One row per action of a table like `plans` that has no saving: to log more, to lengthen the
-- prefix, or to mend a fault whose fix is not priced.
create or replace macro unpriced_actions(all_plans) as table
    with listed as (
        select
            *,
            greatest(unexplained_share() * bill_usd, setting('min_saving_usd') * days / 30)
                as notable_usd,
            unnest([
                case
                    when mechanism = 'none' then null
                    when uncounted_share > uncounted_share() then 'log_cache_fields'
                    when has_unlogged_ttl and 3600 in ttl_choices then 'log_ttl'
                end,
                if(evidence != 'body' and unexplained_usd > notable_usd, 'log_requests', null),
                if(
                    short_usd > notable_usd and short_tokens >= near_minimum_share() * min_tokens
                    and 'lengthen_prefix' in action_names,
                    'lengthen_prefix',
                    null
                ),
                if(planned.policy in (base_policy, 'off'), gateway_fault, null),
                if(planned.usd is null, [fix.fault for fix in candidates if fix.bit = 2][1], null)
            ]) as action_name
        from query_table(all_plans)
        where not has_moved_on
    )

    select
        traffic,
        action_name,
        case
            when regexp_matches(action_name, '^(log|lengthen)_') then null
            else if(planned.usd is null, 'unpriced', 'no_gain')
        end as note,
        if(note is null, 'none', evidence) as evidence,
        if(
            action_name in ('unknown', 'after_varying_content') and listed.evidence != 'body',
            'guessed',
            null
        ) as doubt
    from listed
    where action_name is not null;
