-- The stored losses: one row per request that fell short and cause by the published rules. They
-- carry the request's labels, so that misses are read without the other requests.
create view losses as
with short_parts as (
    select
        *,
        to_tokens - greatest(from_tokens, read_tokens) as part_lost_tokens,
        ruled_cause(
            caching, gap_ms / 1000, clear_gap_ms / 1000, ttl_seconds, break_cause, is_too_short,
            change_detail, marker_fault, route_change, is_concurrent
        ) as cause
    from picked
    where
        link_tokens >= read_tokens + rounding_tokens()
        and part_lost_tokens > 0
        and caching != 'unknown'
        -- What was never cached counts only if it came back within the TTL.
        and not ((caching = 'off' or is_too_short) and gap_ms > ttl_seconds * 1000)
),

deepest as (
    select
        request_key,
        cause as deepest_cause
    from short_parts
    where is_link and cause != 'expired'
),

-- Whatever spoiled the deepest part also explains a nearer one, unless that was only time.
merged as (
    select
        *,
        sum(part_lost_tokens) over same_cause::integer as lost_tokens
    from short_parts
    left join deepest using (request_key)
    window same_cause as (partition by request_key, coalesce(cause, deepest_cause))
    qualify to_tokens = max(to_tokens) over same_cause and lost_tokens >= rounding_tokens()
)

select
    requests.request_id,
    requests.started_at as first_at,
    requests.workload,
    requests.team,
    requests.provider,
    requests.model,
    requests.geo,
    requests.tier,
    requests.deployment,
    requests.preceded_by,
    requests.markers_sent > 0 as has_markers,
    coalesce(requests.context_tokens, requests.prompt_tokens) as priced_tokens,
    coalesce(requests.write_1h_tokens + requests.write_12h_tokens, 0) as long_write_tokens,
    coalesce(requests.cache_write_tokens, 0) - long_write_tokens as short_write_tokens,
    merged.previous_key,
    merged.caching,
    merged.evidence,
    merged.is_guess,
    merged.gap_ms::integer as gap_ms,
    merged.clear_gap_ms::integer as clear_gap_ms,
    merged.ttl_seconds,
    merged.change_detail,
    merged.marker_fault,
    merged.route_change,
    merged.is_concurrent,
    merged.break_cause,
    merged.is_too_short,
    merged.sign,
    merged.has_new_version,
    merged.has_new_key,
    shortfall_band(merged.link_tokens - merged.read_tokens) as shortfall_tokens,
    merged.to_tokens - merged.read_tokens - merged.lost_tokens as skipped_tokens,
    merged.lost_tokens
from with_write_ttls(batch_requests) as requests
inner join merged using (request_key)
order by requests.request_key;
