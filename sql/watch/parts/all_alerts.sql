-- `alerts`, with those about all logs even under a filter. Each kind names its sentences in the
-- wording and gives the figures for them, which are formatted here, once.
create or replace view all_alerts as
with hours as materialized (
    select * from watched_hours
    where coalesce(hour >= setting('since') - to_days(watched_days() + baseline_days()), true)
),

kinds as (
    select * from drop_alerts(hours)
    union all by name
    select * from loss_alerts(hours)
    union all by name
    select * from silence_alerts(hours)
    union all by name
    select * from price_alerts(hours)
    union all by name
    select * from reject_alerts
    union all by name
    select
        max(last_day) as day,
        'invoice_drift' as kind,
        min(first_day)::timestamp as began_at,
        true as is_open,
        string_agg(summary, ' ' order by provider) as name,
        ['invoice_drift'] as sentences
    from invoice_drift
    having count(*) > 0
    union all by name
    -- The weeks before a relapse may hold the first fault, and then it is no drop against them.
    select
        local_day(setting('ends_at')) as day,
        workload,
        'fault_returned' as kind,
        reopened_at as began_at,
        cause,
        true as is_open,
        ['fault_returned'] as sentences
    from fixes
    qualify
        reopened_at is not null
        and fixed_at = max(fixed_at) over (partition by workload, cause)
    union all by name
    -- A stray steers nothing, so it is shown and needs no action.
    select
        workload,
        'stray_record' as kind,
        max(started_at) as began_at,
        false as is_open,
        count(*) as number,
        ['stray_record'] as sentences
    from strays
    group by workload
),

daily as (
    select * from kinds
    where
        if(
            kind = 'rejects',
            is_open or is_in_window(began_at),
            coalesce(day >= local_day(setting('since')), true)
        )
    -- Two episodes on one day are told by the later one.
    qualify row_number() over (partition by day, workload, kind order by began_at desc) = 1
),

episodes as (
    select
        * replace (bool_or(is_open) over episode as is_open),
        coalesce(day = max(day) over episode, count(day) over episode = 0) as is_latest
    from daily
    -- A workload that loses money can do so in either way from one day to the next.
    window episode as (
        partition by workload, began_at, replace(kind, 'writes_without_reads', 'below_break_even')
    )
),

alert_wording as (
    select map(list(key), list(text)) as words
    from wording
    where regexp_matches(key, '^(alert|cause|detail)')
)

select
    day,
    workload,
    kind,
    fill(
        array_to_string(list_transform(sentences, lambda key: words['alerts.' || key]), ' '),
        map {
            'day': day::varchar,
            'began': moment_text(began_at),
            'ended': moment_text(ended_at),
            'name': name,
            'cause': lower(words['cause.' || cause]),
            'detail': words['detail.' || detail],
            'number': count_text(number),
            'requests': count_text(number) || if(number = 1, ' request', ' requests'),
            'whole': count_text(whole),
            'share': percent_text(share),
            'usual_share': percent_text(usual_share),
            'usd': usd_text(usd),
            'usd_per_day': usd_text(usd_per_day)
        }
    ) as message,
    began_at,
    cause,
    usd_per_day,
    is_latest,
    is_open,
    ended_at,
    words['alert_titles.' || kind] || case
        when is_open or kind in ('rejects', 'stray_record') then ''
        when ended_at is null then words['alert_titles.lapsed']
        else words['alert_titles.ended']
    end as title
from episodes
cross join alert_wording;
