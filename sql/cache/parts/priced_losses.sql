-- One row per request and cause of what it lost.
create or replace view priced_losses as
select * from with_lost_usd(stored_losses);
