-- The days that a saving is projected from: those since `first_at`, if well into the window.
create or replace macro projected_days(first_at, requests, until, window_days) as
if(
    epoch(until - first_at) / 86400 < 0.9 * window_days and requests >= few_requests(),
    greatest(epoch(until - first_at) / 86400, 1),
    window_days
);
