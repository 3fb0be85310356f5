-- A clock, in hours since a Monday long ago, that stands still on Saturdays and Sundays.
create or replace macro weekday_hours(moment) as
date_diff('day', date '1970-01-05', local_day(moment)) // 7 * 120
+ least(epoch(local_time(moment) - date_trunc('week', local_time(moment))) / 3600, 120);
