create or replace view dropped_copies as select request_id from stored_copies where false;
