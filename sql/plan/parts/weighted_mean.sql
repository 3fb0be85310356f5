-- Null where nothing has any weight.
create or replace macro weighted_mean(amount, weight) as
sum(amount * weight) / nullif(sum(weight), 0);
