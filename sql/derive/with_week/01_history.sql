-- The batch's own uses and calls, after those of the week before that they may follow on.
create or replace temp table carried_uses as
select earlier_uses.*
from earlier_uses
semi join own_uses on earlier_uses.use_key = own_uses.use_key;

create or replace temp view history as
select * from own_uses
union all by name
select
    call_id,
    use_key,
    kind::use_kind as kind,
    tokens,
    (kind in ('block', 'loose'))::integer as depth,
    false as is_ask,
    is_entry,
    is_exact,
    ttl_seconds
from carried_uses;
