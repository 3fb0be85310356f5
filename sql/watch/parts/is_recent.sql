-- Whether a UTC time is in the last week of the data that the window covers.
create or replace macro is_recent(moment) as
moment > (select least(settings.until, settings.data_until) from settings) - interval 7 day;
