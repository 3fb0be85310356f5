-- A hash that can stand for a text. DuckDB's own gives equal values to some ids that differ only in
-- every eighth byte, as counters do, so the text is hashed a second time at another offset.
create or replace macro text_hash(text) as hash(text, 'four' || text);
