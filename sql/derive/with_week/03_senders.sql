-- Every call that a link can point to: the batch's own, and those carried from the week before.
create or replace temp table carried_senders as
with needed as (
    select * from carried_uses
    union all
    select earlier_uses.*
    from earlier_uses
    semi join resumed_links on earlier_uses.call_id = resumed_links.previous_id
)

select distinct
    * exclude (
        use_key, kind, is_entry, is_exact, ttl_seconds, tokens, use_count, day_number
    )
from needed;

create or replace temp view senders as
select * from own_senders
union all by name
select * exclude (fingerprints) replace (caching::caching_state as caching) from carried_senders;
