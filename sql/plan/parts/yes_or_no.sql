create or replace macro yes_or_no(condition) as
case condition when true then 'yes' when false then 'no' else 'unknown' end;
