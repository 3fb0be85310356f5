-- The hours of silence that raise no alert, given the longest pause seen before. A workload that
-- has skipped a whole day is irregular, and gets more room.
create or replace macro longest_silence(longest_pause) as
greatest(20, longest_pause * if(longest_pause > 26, 3, 2));
