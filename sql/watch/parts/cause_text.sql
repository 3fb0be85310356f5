-- A cause of misses and its detail, for a sentence.
create or replace macro cause_text(cause, detail) as
replace(cause || coalesce(' (' || detail || ')', ''), '_', ' ');
