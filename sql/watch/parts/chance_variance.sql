-- The least variance granted to an hour's read tokens.
create or replace macro chance_variance(tokens, requests) as
tokens * tokens * (request_variance() / requests + drift_variance());
