-- Whether a UTC time is in the last days of the data that the window covers.
create or replace macro is_recent(moment, days) as
moment > (select least(settings.until, settings.data_until) from settings) - to_days(days);
