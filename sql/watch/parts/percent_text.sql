-- A share, for a sentence.
create or replace macro percent_text(share) as format('{:.0f}%', 100 * share::double);
