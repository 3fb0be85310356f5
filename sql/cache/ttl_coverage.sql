create or replace view ttl_coverage as
with chosen as (
    select
        *,
        case
            when caching = 'untimed' then 0
            when caching = 'on' then read_tokens + long_write_tokens + short_write_tokens
            else if(part = 'tail', 0, tokens)
        end as cached_tokens,
        is_sent and to_seconds is not null as is_repeat
    from link_sums
    where is_chosen(workload, provider, model) and is_team_chosen(workload, team)
),

parts as (
    select
        workload_name(workload) as workload,
        provider,
        model_name(model) as model,
        if(evidence = 'provider', 'session', evidence) as evidence,
        to_seconds,
        sum(if(is_priced, cached_tokens, 0)) as tokens,
        sum(if(is_repeat, chosen.tokens, 0)) as sent_tokens,
        sum(if(is_repeat, cached_tokens, 0)) as reusable_tokens,
        sum(if(is_repeat and is_last_sent, chosen.requests, 0)) as sent_links,
        sum(if(part = 'new' and caching = 'untimed', chosen.requests, 0)) as untimed_requests,
        sum(if(part = 'new', chosen.requests, 0)) - untimed_requests as requests
    from chosen
    group by all
),

weighed as (
    select
        *,
        sum(sent_tokens) over (partition by workload, provider, model, evidence) as evidence_tokens
    from parts
),

covered as (
    select
        workload,
        provider,
        model,
        ttls.ttl_seconds,
        sum(if(to_seconds <= ttls.ttl_seconds, sent_links, 0)) as warm_links,
        sum(if(to_seconds <= ttls.ttl_seconds, sent_tokens, 0)) as warm_tokens,
        sum(if(to_seconds <= ttls.ttl_seconds, reusable_tokens, 0)) as hit_tokens,
        sum(sent_links)::bigint as requests_with_gaps,
        nullif(sum(sent_tokens), 0) as all_sent_tokens,
        nullif(sum(tokens), 0) as cacheable_tokens,
        coalesce(arg_max(evidence, (evidence_tokens, evidence)) filter (evidence != 'none'), 'none')
            as main_evidence,
        sum(if(evidence = 'none', requests, 0)) / sum(requests) as unlinked_share,
        sum(untimed_requests) / sum(untimed_requests + requests) as untimed_share,
        sum(if(evidence = 'assumed', sent_tokens, 0)) / all_sent_tokens as assumed_share,
        sum(if(evidence = 'tokens', sent_tokens, 0)) / all_sent_tokens as counted_share
    from weighed
    cross join unnest(coverage_ttls()) as ttls (ttl_seconds)
    group by workload, provider, model, ttls.ttl_seconds
    having sum(requests) > 0
)

select
    covered.workload,
    covered.provider,
    covered.model,
    covered.ttl_seconds,
    covered.warm_links / nullif(covered.requests_with_gaps, 0) as request_share,
    covered.warm_tokens / covered.all_sent_tokens as token_share,
    covered.hit_tokens / covered.cacheable_tokens as expected_hit_rate,
    break_even.hit_rate as break_even_hit_rate,
    covered.requests_with_gaps,
    covered.main_evidence as evidence,
    covered.unlinked_share,
    case
        when covered.assumed_share > biased_share() then sentence('coverage.assumed')
        when covered.untimed_share > biased_share() then sentence('coverage.untimed')
        when covered.counted_share > biased_share() then sentence('coverage.counted')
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
'Of requests with a gap, those whose longest repeated prefix comes back within the TTL.';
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
