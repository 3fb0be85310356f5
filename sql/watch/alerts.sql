create or replace view alerts as
select * from all_alerts
-- What is said of all logs would tell a team about the others.
where workload is not null or not setting('is_filtered');

comment on view alerts is
'One row per day, workload and kind of trouble. An episode has a row for each of its days.';
comment on column alerts.day is
'Day in the chosen time zone. For rejects, the day of the ingest. Null for requests with no time.';
comment on column alerts.workload is 'The application. Null if the alert is about all of them.';
comment on column alerts.kind is
'hit_rate_drop, writes_without_reads, below_break_even, silent_feed, unpriced_model, '
'fault_returned, doubtful_usd, invoice_drift, rejects or stray_record.';
comment on column alerts.message is 'What happened, in words.';
comment on column alerts.began_at is 'When the episode began, in UTC.';
comment on column alerts.cause is 'For a drop, the cause of misses that grew most.';
comment on column alerts.usd_per_day is
'For a drop, the cost beyond the baseline''s. For writes that do not pay, beyond no caching.';
comment on column alerts.is_latest is 'True on the last day of each episode.';
comment on column alerts.is_open is
'True if the episode still goes on at the end of the window, or did when its logs stopped.';
comment on column alerts.ended_at is 'When the logs show that it ended, in UTC. Else null.';
comment on column alerts.title is 'The kind and its state, in a few words.';
