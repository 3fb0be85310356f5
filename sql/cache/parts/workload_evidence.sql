-- One row per workload and model: what its links mostly rest on, and how well its cache delivers.
create or replace view workload_evidence as
with by_evidence as (
    select
        workload,
        provider,
        model,
        evidence,
        sum(sent_tokens) as sent_tokens
    from reuse_totals
    where evidence != 'none'
    group by all
),

leading_evidence as (
    select
        workload,
        provider,
        model,
        arg_max(evidence, (coalesce(sent_tokens, 0), evidence)) as evidence,
        sum(sent_tokens) filter (evidence = 'assumed') / sum(sent_tokens) as assumed_share,
        sum(sent_tokens) filter (evidence = 'tokens') / sum(sent_tokens) as counted_share
    from by_evidence
    group by all
),

totals as (
    select
        workload,
        provider,
        model,
        arg_max(layer, (requests, layer)) as layer,
        sum(requests) as requests,
        sum(input_usd) as input_usd,
        sum(prompt_tokens * input_rate) as no_cache_input_usd,
        bool_or(is_shared) as is_shared,
        sum(requests_with_counts) < sum(requests) / 2 as has_unknown_counts,
        coalesce(sum(requests) filter (evidence = 'none'), 0) / sum(requests) as unlinked_share,
        -- Real caches are imperfect. This is how often reads inside the TTL came about.
        coalesce(
            greatest(
                1 - sum(failed_tokens) filter (caching = 'on')
                / nullif(sum(predicted_tokens) filter (caching = 'on'), 0),
                if(sum(predicted_tokens) filter (caching = 'on') > 0, 0, null)
            ),
            1
        ) as reliability,
        sum(predicted_tokens) as predicted_tokens,
        coalesce(sum(marked_up_to_tokens) filter (caching in ('off', 'unknown')), 0)
        > coalesce(sum(marked_up_to_tokens) filter (caching = 'on'), 0) as is_mostly_off
    from reuse_totals
    group by all
)

select
    totals.*,
    coalesce(leading_evidence.evidence, 'none') as evidence,
    coalesce(leading_evidence.assumed_share, 0) as assumed_share,
    coalesce(leading_evidence.counted_share, 0) as counted_share
from totals
left join leading_evidence using (workload, provider, model);
