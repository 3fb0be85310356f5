-- One row per linked call: how far into its prompt each condition for a read holds.
create or replace temp table changes as
with fingerprinted as (
    select
        call_id,
        fingerprints
    from bodies
    union all
    select
        call_id,
        fingerprints
    from carried_senders
),

compared as (
    select
        linked.call_id,
        linked.kind,
        linked.depth,
        linked.previous_id,
        case
            when this.settings != that.settings and this.tools = that.tools then 'settings'
            when this.head = that.head then 'history'
            when this.times_masked = that.times_masked then 'timestamp'
            when this.ids_masked = that.ids_masked then 'random_id'
            when this.tools_sorted = that.tools_sorted then 'tool_order'
            when this.keys_sorted = that.keys_sorted then 'key_order'
            when this.tools != that.tools and this.stable = that.stable then 'tool_order'
            when this.tools != that.tools then 'tools'
            else 'system'
        end as detail
    from linked
    inner join (select call_id, unnest(fingerprints) from bodies) as this
        on linked.call_id = this.call_id
    inner join (select call_id, unnest(fingerprints) from fingerprinted) as that
        on linked.previous_id = that.call_id
    where linked.kind in ('thread', 'loose') and this.head is not null and that.head is not null
)

select
    call_id,
    -- A match but for a volatile detail names the change more exactly than the turn before does.
    arg_max(detail, (kind = 'loose', depth)) as change_detail
from compared
where kind = 'thread' or detail != 'history'
group by call_id;

create or replace temp table reach as
with warm_depths as (
    select
        call_id,
        coalesce(max(depth) filter (gap_seconds <= ttl_seconds), 0) as warm_depth,
        max(depth) as sent_depth
    from linked
    where kind = 'block'
    group by call_id
),

continued_threads as (
    select call_id
    from linked
    where kind = 'thread' and not is_caching(caching)
),

-- Weaker evidence counts only where it shows more than the stronger does.
telling_links as (
    select links.*
    from links
    left join warm_depths on links.call_id = warm_depths.call_id
    anti join continued_threads on links.call_id = continued_threads.call_id and links.kind = 'assumed'
    where
        links.kind != 'loose'
        or links.depth > coalesce(
            if(links.gap_seconds <= links.ttl_seconds, warm_depths.warm_depth, warm_depths.sent_depth),
            0
        )
),

ranked as (
    select
        *,
        tokens::bigint * 16 + list_position(
            [
                'switch', 'assumed', 'head', 'resumed', 'written', 'read',
                'loose', 'key', 'thread', 'block'
            ],
            kind
        ) as strength
    from telling_links
)

select
    call_id,
    arg_max(
        {
            'kind': kind,
            'previous_id': previous_id,
            'gap_seconds': gap_seconds,
            'ttl_seconds': ttl_seconds,
            'depth': depth,
            'is_fixed_size': is_fixed_size,
            'break_cause': break_cause,
            'change_sign': change_sign,
            'is_whole_entry': is_whole_entry,
            'readable_gap_seconds': readable_gap_seconds
        },
        strength
    ) filter (tokens > 0) as deepest,
    min(gap_seconds) filter (kind in ('thread', 'switch')) as turn_gap_seconds,
    bool_or(is_other_workload and is_sent) as is_shared,
    bool_or(kind = 'block' and is_whole_entry) as is_continuation,
    max(readable_tokens) as expected_tokens,
    max(readable_tokens) filter (gap_seconds <= ttl_seconds) as in_time_tokens,
    max(readable_tokens) filter (is_sent and gap_seconds <= ttl_seconds) as unchanged_tokens,
    max(readable_tokens) filter (entry_gap_seconds <= ttl_seconds) as marked_tokens,
    max(readable_tokens) filter (
        is_reachable and entry_gap_seconds <= ttl_seconds
    ) as reachable_tokens,
    max(readable_tokens) filter (here_gap_seconds <= ttl_seconds) as here_tokens,
    max(readable_tokens) filter (ready_gap_seconds <= ttl_seconds) as ready_tokens,
    max(readable_tokens) filter (readable_gap_seconds <= ttl_seconds) as predicted_tokens,
    max(readable_tokens) filter (
        readable_gap_seconds <= ttl_seconds and is_exact
    ) as exact_predicted_tokens,
    max(readable_tokens) filter (readable_gap_seconds <= 300) as readable_5m_tokens,
    max(readable_tokens) filter (readable_gap_seconds <= 1800) as readable_30m_tokens,
    max(readable_tokens) filter (readable_gap_seconds <= 3600) as readable_1h_tokens,
    max(readable_tokens) filter (readable_gap_seconds <= 43200) as readable_12h_tokens,
    max(readable_tokens) filter (
        readable_gap_seconds <= keepalive_pings() * keepalive_interval() + 300
    ) as readable_kept_alive_tokens
from ranked
group by call_id;
