-- One row per request that is left out, as the layer that the config names has the same call.
create or replace view dropped_copies as
select request_id
from stored_copies
where layer != counted_layer() and list_contains(layers, counted_layer());
