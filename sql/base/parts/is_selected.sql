-- Whether a stored row is among those that the views cover. Takes the values as stored.
create or replace macro is_selected(started_at, workload, provider, model) as
is_in_window(started_at) and is_chosen(workload, provider, model);
