-- A UTC time in the chosen time zone, for a sentence.
create or replace macro moment_text(moment) as
strftime(local_time(moment), '%Y-%m-%d at %H:%M ') || setting('timezone');
