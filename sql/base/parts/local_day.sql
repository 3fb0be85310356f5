-- The day of a UTC time in the chosen time zone.
create or replace macro local_day(started_at) as local_time(started_at)::date;
