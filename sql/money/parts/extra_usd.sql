-- What a rare kind of token adds to a request's cost. Most stores lack the column, and skip it.
create or replace macro extra_usd(column_name, tokens, extra_rate) as
if_logged(column_name, coalesce(tokens * extra_rate, 0), 0);
