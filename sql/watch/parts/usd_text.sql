-- Dollars, for a sentence.
create or replace macro usd_text(dollars) as
if(dollars >= 100, format('${:,}', round(dollars)::bigint), format('${:.2f}', dollars::double));
