-- A saving is worth a change if it stands out from the noise of a healthy workload, or is large.
create or replace macro is_worthwhile(saving_usd, input_usd) as
saving_usd > input_usd * 0.05 or (saving_usd >= input_usd * 0.02 and saving_usd >= 100);
