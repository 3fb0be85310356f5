-- Whether a UTC time is in the last days of the data that the window covers.
create or replace macro is_recent(moment, days) as
moment > setting('ends_at') - to_days(days);
