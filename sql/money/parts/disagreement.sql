-- How far a logged cost is from ours, or 0 if rounding explains it. The logger may know the
-- configured prices or only the list's, so anything between the two agrees.
create or replace macro disagreement(logged_usd, our_usd, list_usd) as
case
    when
        logged_usd between least(our_usd, list_usd) * (1 - logged_cost_tolerance())
        and greatest(our_usd, list_usd) * (1 + logged_cost_tolerance())
        then 0
    when logged_usd in (round(our_usd, 2), round(our_usd, 3), round(our_usd, 4)) then 0
    else abs(logged_usd - our_usd)
end;
