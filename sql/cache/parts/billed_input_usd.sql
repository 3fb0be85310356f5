-- The input cost of a row, or of sums, from `priced_links`.
create or replace macro billed_input_usd(
    prompt_tokens,
    input_rate,
    read_tokens,
    read_rate,
    long_tokens,
    long_rate,
    short_tokens,
    short_rate
) as
(prompt_tokens - read_tokens - long_tokens - short_tokens) * input_rate
+ read_tokens * coalesce(read_rate, input_rate)
+ long_tokens * long_rate
+ short_tokens * short_rate;
