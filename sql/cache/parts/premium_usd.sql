-- What writing cost over the plain input rate, for the first `tokens` past a request's read.
-- Long-lived writes come first in a prompt.
create or replace macro premium_usd(
    tokens, long_tokens, long_premium, short_tokens, short_premium
) as
least(tokens, long_tokens) * long_premium
+ least(greatest(tokens - long_tokens, 0), short_tokens) * short_premium;
