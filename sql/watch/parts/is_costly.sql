-- Whether a daily loss is worth an alert. Null if it has no price.
create or replace macro is_costly(usd_per_day) as
usd_per_day * 30 >= (select settings.min_saving_usd from settings);
