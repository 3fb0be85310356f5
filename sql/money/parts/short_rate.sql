-- The rate of a write that is not billed as long-lived: that of the TTL which the request asked
-- for, if the model offers it, else that of its default TTL.
create or replace macro short_rate(provider, model, asked_ttl_seconds, input_rate, write_rate) as
coalesce(input_rate * other_write_multiple(provider, model, asked_ttl_seconds), write_rate);
