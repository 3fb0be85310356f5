-- The UTC time at which a request with no time is priced.
create or replace macro today_at_noon() as
date_trunc('day', make_timestamp(epoch_us(now()))) + interval 12 hours;
