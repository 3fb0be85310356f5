-- The least of these edges that a value does not exceed. Null beyond the last.
create or replace macro band_end(value, edges) as
list_filter(edges, lambda edge: edge >= value)[1];
