-- One row per request that still counts twice: another layer logged it too, and the config names
-- none of its layers as the one that counts.
create or replace view open_copies as
select
    request_id,
    layers,
    layer != layers[1] as is_extra
from stored_copies
where not list_contains(layers, coalesce(counted_layer(), ''));
