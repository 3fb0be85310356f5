create or replace view ttl_coverage as
with covered as (
    select
        reuse_totals.workload,
        reuse_totals.provider,
        reuse_totals.model,
        ttl_grid.ttl_seconds,
        any_value(reuse_totals.overall) as overall,
        sum(reuse_totals.requests_with_gaps)::bigint as requests_with_gaps,
        sum(reuse_totals.sent_tokens) as sent_tokens,
        sum(reuse_totals.reusable_tokens) as reusable_tokens,
        sum(reuse_totals.cacheable_tokens) as cacheable_tokens,
        coalesce(sum(reuse_totals.late_requests[ttl_grid.position]), 0) as late_requests,
        coalesce(sum(reuse_totals.late_tokens[ttl_grid.position]), 0) as late_tokens,
        coalesce(sum(reuse_totals.late_reusable_tokens[ttl_grid.position]), 0) as cold_tokens
    from reuse_totals
    cross join ttl_grid
    where reuse_totals.caching != 'untimed'
    group by all
)

select
    covered.workload,
    covered.provider,
    covered.model,
    covered.ttl_seconds,
    1 - covered.late_requests / nullif(covered.requests_with_gaps, 0) as request_share,
    1 - covered.late_tokens / nullif(covered.sent_tokens, 0) as token_share,
    (covered.reusable_tokens - covered.cold_tokens) / nullif(covered.cacheable_tokens, 0)
        as expected_hit_rate,
    break_even.hit_rate as break_even_hit_rate,
    covered.requests_with_gaps,
    covered.overall.evidence,
    covered.overall.unlinked_share,
    case
        when covered.overall.assumed_share > 0.1
            then 'an upper bound: it assumes that the requests share one prefix'
        when covered.overall.counted_share > 0.1
            then 'an optimistic estimate: counts alone find hits and lose some misses'
    end as bound
from covered
left join break_even using (provider, model, ttl_seconds);

comment on view ttl_coverage is
'One row per workload, model and TTL: how much of the repeated traffic comes back within the TTL.';
comment on column ttl_coverage.workload is 'The application.';
comment on column ttl_coverage.provider is 'Who bills the calls.';
comment on column ttl_coverage.model is 'The serving model.';
comment on column ttl_coverage.ttl_seconds is '300, 1800, 3600, 43200 or 86400.';
comment on column ttl_coverage.request_share is
'Of requests with a gap, those whose every stretch of 128 tokens or more is within the TTL.';
comment on column ttl_coverage.token_share is
'Of the tokens in `gaps`, those within the TTL. A ceiling: first sights do not count.';
comment on column ttl_coverage.expected_hit_rate is
'Warm tokens over all that would be read or written. Hold only this against break-even.';
comment on column ttl_coverage.break_even_hit_rate is
'The hit rate at which this TTL starts to pay. Null if the model does not offer it.';
comment on column ttl_coverage.requests_with_gaps is 'Requests behind request_share.';
comment on column ttl_coverage.evidence is 'What most of the repeated tokens are known from.';
comment on column ttl_coverage.unlinked_share is
'Requests with no link to an earlier one: first sights, and repeats that the log cannot show.';
comment on column ttl_coverage.bound is 'How the shares are biased. Null if they are measured.';
