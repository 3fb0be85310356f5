-- The wall clock as the store keeps times: in UTC, with no zone attached.
create or replace macro utc_now() as make_timestamp(epoch_us(now()));
