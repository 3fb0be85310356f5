create or replace view open_copies as select request_id from stored_copies where false;
