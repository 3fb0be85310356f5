-- The hours of silence that raise no alert, given the longest pause of each earlier day: twice the
-- longest of those, and more where they are irregular or few.
create or replace macro longest_silence(pauses) as
greatest(
    least_silence_hours(),
    2 * list_max(pauses),
    list_avg(pauses) + silence_deviations() * (1 + 3 / len(pauses)) * list_stddev_samp(pauses)
);
