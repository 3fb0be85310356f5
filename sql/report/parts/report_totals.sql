-- One row: the whole window, with what qualifies its totals.
create or replace view report_totals as
with used as (
    select
        min(day) as first_day,
        max(day) as last_day,
        max(day) - min(day) + 1 as days,
        count(distinct workload) as workloads,
        coalesce(sum(requests), 0) as requests,
        coalesce(sum(prompt_tokens), 0) as prompt_tokens,
        coalesce(sum(uncached_tokens), 0) as uncached_tokens,
        sum(cache_read_tokens) as cache_read_tokens,
        sum(cache_write_tokens) as cache_write_tokens,
        sum(output_tokens) as output_tokens,
        sum(cache_read_tokens) / nullif(sum(known_prompt_tokens), 0) as token_hit_rate,
        sum(uncached_usd) as uncached_usd,
        sum(read_usd) as read_usd,
        sum(write_usd) as write_usd,
        sum(input_usd) as input_usd,
        sum(output_usd) as output_usd,
        sum(total_usd) as total_usd,
        sum(no_cache_input_usd) as no_cache_input_usd,
        sum(saved_usd) as saved_usd,
        sum(saved_usd) / nullif(sum(no_cache_input_usd), 0) as saved_share,
        sum(lost_usd) as lost_usd,
        coalesce(sum(inferred_lost_usd), 0) as inferred_lost_usd,
        coalesce(sum(unlogged_write_usd), 0) as unlogged_write_usd,
        coalesce(sum(requests - known_requests), 0) as unknown_requests,
        1 - sum(known_prompt_tokens) / nullif(sum(prompt_tokens), 0) as unknown_share,
        coalesce(sum(unpriced_requests), 0) as unpriced_requests,
        sum(unpriced_tokens) / nullif(sum(prompt_tokens), 0) as unpriced_share,
        coalesce(sum(requests) filter (day is null), 0) as untimed_requests,
        sum(input_usd) filter (billing = 'subscription') as subscription_input_usd,
        sum(input_usd) filter (billing = 'provisioned') as provisioned_input_usd
    from report_usage
    left join workload_settings using (workload)
),

advised as (
    select
        count(*) filter (standing = 'firm') as firm_findings,
        sum(saving_usd) filter (standing = 'firm') as could_save_usd,
        sum(saving_30d_usd) filter (standing = 'firm') as could_save_30d_usd,
        sum(saving_usd) filter (standing = 'firm' and evidence = 'tokens') as inferred_saving_usd,
        count(*) filter (standing = 'weak') as weak_findings,
        coalesce(sum(saving_usd) filter (standing = 'weak'), 0) as weak_saving_usd,
        count(*) filter (standing = 'small') as small_findings,
        sum(saving_30d_usd) filter (standing = 'small') as small_saving_30d_usd
    from report_findings
),

unexplained as (
    select sum(lost_usd) as unexplained_usd
    from report_losses
    where cause = 'unexplained'
),

doubled as (
    select
        coalesce(sum(extra_requests), 0) as overlap_requests,
        sum(extra_usd) as overlap_usd,
        mode(layers) as overlap_layers
    from layer_overlaps
)

select
    used.*,
    -- No finding means no saving only where the logs could have shown one.
    advised.* replace (
        coalesce(advised.could_save_usd, 0 * used.lost_usd) as could_save_usd,
        coalesce(advised.could_save_30d_usd, 0 * used.lost_usd) as could_save_30d_usd
    ),
    doubled.*,
    unexplained.unexplained_usd,
    is_worthwhile(unexplained.unexplained_usd, used.input_usd)
    and unexplained.unexplained_usd * 30 / settings.window_days >= settings.min_saving_usd
        as is_much_unexplained,
    abs(used.saved_usd) * 30 / settings.window_days < settings.min_saving_usd as is_saving_tiny,
    -- Rejects belong to no workload, so a report on chosen workloads says nothing of them.
    if(settings.is_filtered, null, (select count(*) from rejects)) as rejected_records,
    if(settings.data_since < settings.since, local_day(settings.data_since), null) as earliest_day,
    settings.timezone
from used
cross join advised
cross join unexplained
cross join doubled
cross join settings;
