-- The hours of silence that raise no alert, given the longest pause of each earlier day. The less
-- regular those are, the more room a feed gets.
create or replace macro longest_silence(pauses) as
greatest(
    20,
    2 * list_max(pauses),
    list_avg(pauses) + (10 + 30 / len(pauses)) * list_stddev_samp(pauses)
);
