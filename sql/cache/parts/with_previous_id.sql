-- Every row of a table with the id that its `previous_key` stands for. DuckDB drops the join where
-- the id is not asked for.
create or replace macro with_previous_id(table_name) as table
    select
        links.*,
        request_ids.request_id as previous_request_id
    from query_table(table_name) as links
    left join request_ids
        on
            links.previous_key >> 28 = request_ids.file_number
            and links.previous_key & ((1 << 28) - 1) = request_ids.file_row;
