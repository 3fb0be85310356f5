-- The part of a difference that the rounding of a report's rows to the cent cannot explain.
create or replace macro beyond_rounding(usd) as greatest(abs(usd) - rounding_usd(), 0);
