create or replace view fixes as
with hours as materialized (
    select * from watched_hours
    where tokens > 0 and hour is not null
),

by_model as (
    select
        *,
        read_tokens_soon + write_tokens_soon < write_tokens_before * unread_share() as is_off,
        case
            when is_off then 'write_premium'
            when symptom = 'short_ttl' and long_write_tokens_soon > 0 then 'expired'
            when ends_with(symptom, '_ttl') then 'write_premium'
            else symptom
        end as cause,
        lost_before / hours_before as hourly_loss,
        30 / fault_days * case
            -- What is still written is written at the dearer rate.
            when cause = 'expired'
                then
                    avoidable_usd - premium_usd * (long_premium_factor() - 1)
                    * greatest(1 - hourly_loss / write_tokens_before, 0)
            when cause != 'write_premium' then avoidable_usd
            when is_off then -saved_usd_before * hours_before
            else -long_gain_before
        end as promised_usd,
        -- What another TTL saves depends on the gaps, which change with the traffic.
        case
            when cause = 'expired' then long_gain_since
            when
                symptom = 'long_ttl' and shows_expiries and not is_off
                and long_write_tokens_before >= write_tokens_before * (1 - same_gain())
                then short_gain_since
        end as ttl_gain_usd,
        coalesce(ttl_gain_usd, fix_gain * fixed_plain_usd) as saved_usd
    from fix_sides(hours)
    where
        coalesce(
            ttl_gain_usd >= least_gain() * fixed_plain_usd,
            fix_gain >= greatest(least_gain(), gain_deviations() * gain_error)
        )
        and (
            cause in ('expired', 'write_premium')
            -- Healthy traffic did not just drown the fault,
            or coalesce(lost_soon, 0) / hours_soon < hourly_loss * remaining_share()
            -- nor did the faulty traffic leave, with nothing more read,
            and (
                tokens_soon > tokens_before - hourly_loss / 2
                or read_tokens_soon > read_tokens_before * more_reads_factor()
            )
            -- nor did a crowd keep the cache warm.
            and (
                cause not in ('rerouted', 'concurrent')
                or tokens_soon < tokens_before * busier_factor()
            )
        )
),

by_workload as (
    select
        workload,
        min(fixed_at) as first_fixed_at,
        cause,
        -- Logs that hid the fault's cost promised nothing.
        sum(promised_usd) filter (promised_usd > 0) as promised_30d_usd,
        sum(promised_usd * epoch(coalesce(reopened_at, seen_until) - fixed_at))
        filter (promised_usd > 0) / (30 * 86400) as expected_usd,
        sum(saved_usd) as realised_usd,
        min(reopened_at) as came_back_at
    from by_model
    group by workload, cause, local_day(fixed_at)
)

select
    workload,
    first_fixed_at as fixed_at,
    cause,
    promised_30d_usd,
    realised_usd,
    expected_usd,
    came_back_at as reopened_at,
    fill(
        if(
            realised_usd is null,
            sentence('fixes.unpriced'),
            sentence(if(reopened_at is null, 'fixes.holds', 'fixes.reopened'))
            || if(expected_usd > 0, sentence('fixes.expected'), '.')
        ),
        map {
            'workload': workload,
            'fixed': strftime(local_time(fixed_at), '%-d %b %Y'),
            'reopened': strftime(local_time(reopened_at), '%-d %b %Y'),
            'realised': usd_text(realised_usd),
            'expected': usd_text(expected_usd)
        }
    ) as message
from by_workload
order by fixed_at desc, workload asc, cause asc;

comment on view fixes is
'One row per fix that the logs show, newest first, from the start of the store whatever --since.';
comment on column fixes.workload is 'The application.';
comment on column fixes.fixed_at is 'The first hour without the fault, in UTC.';
comment on column fixes.cause is
'The cause of misses that ended, or write_premium if dear writes were given up.';
comment on column fixes.promised_30d_usd is
'What ending the fault would save per 30 days, judged from the traffic before the fix.';
comment on column fixes.realised_usd is
'What the fix has saved, against the same traffic unfixed. Rows can be added.';
comment on column fixes.expected_usd is 'The promise, over the time that the fix has held.';
comment on column fixes.reopened_at is
'When the fault came back, in UTC. Null while the fix holds.';
comment on column fixes.message is 'The fix and its saving, in words.';
