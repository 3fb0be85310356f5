create or replace view prefixes as
with resent as (
    select
        workload,
        provider,
        model,
        prefix_id,
        min(evidence) as evidence,
        count(*) as requests,
        max(end_tokens) as tokens,
        quantile_cont(gap_seconds, [0.5, 0.9]) as gap_quantiles,
        sum(read_tokens) / sum(tokens) filter (read_tokens is not null) as token_hit_rate
    from gaps
    group by all
),

links as (
    select * from named_links(linked_requests)
    where longest_name is not null
),

ttl_links as (
    select * from with_write_ttls(links)
),

-- A request's dollars go to one prefix, the longest that it is known to have, so they add up.
owned as (
    select
        workload,
        provider,
        model,
        longest_name as prefix_id,
        count(*) as requests,
        max(cacheable_tokens) as tokens,
        sum(cache_read_tokens)
        / nullif(sum(prompt_tokens) filter (cache_read_tokens is not null), 0) as token_hit_rate,
        sum(input_usd) as input_usd,
        sum(saved_usd) as saved_usd
    from with_costs(ttl_links)
    group by all
)

select
    workload,
    provider,
    model,
    prefix_id,
    coalesce(resent.evidence, 'none') as evidence,
    coalesce(resent.tokens, owned.tokens) as tokens,
    coalesce(owned.requests, resent.requests) as requests,
    resent.gap_quantiles[1] as gap_p50_seconds,
    resent.gap_quantiles[2] as gap_p90_seconds,
    coalesce(owned.token_hit_rate, resent.token_hit_rate) as token_hit_rate,
    owned.input_usd,
    owned.saved_usd
from owned
full join resent using (workload, provider, model, prefix_id)
-- A size that was written once and never seen again is no evidence of a prefix.
where resent.requests is not null or not starts_with(prefix_id, 'size:');

comment on view prefixes is
'One row per prefix: a shared head, a keyed or fixed prefix, or a conversation''s growing history.';
comment on column prefixes.workload is 'The application.';
comment on column prefixes.provider is 'Who bills the calls.';
comment on column prefixes.model is 'The serving model.';
comment on column prefixes.prefix_id is
'The logged key, or head:, prompt:, session: or size: with what identifies it.';
comment on column prefixes.evidence is 'What the prefix is known from. none if it was sent once.';
comment on column prefixes.tokens is 'Its largest size.';
comment on column prefixes.requests is
'Requests whose longest known prefix this is. For a bare head, those that shared it.';
comment on column prefixes.gap_p50_seconds is 'Median time between its uses.';
comment on column prefixes.gap_p90_seconds is 'Nine in ten gaps are shorter than this.';
comment on column prefixes.token_hit_rate is 'Reads over prompt tokens in those requests.';
comment on column prefixes.input_usd is
'Their input cost. Null for a bare head: its conversations hold the dollars.';
comment on column prefixes.saved_usd is 'What caching saved on them, net of the write premium.';
