-- The least variance granted to an hour's read tokens: requests that hit or miss in pairs at the
-- toss of a coin, and three points of drift that no volume averages away.
create or replace macro chance_variance(tokens, requests) as
tokens * tokens * (0.5 / requests + 0.03 * 0.03);
