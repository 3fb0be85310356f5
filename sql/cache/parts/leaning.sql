-- A rate that rests on a prior one while few requests were seen, and on the requests once many
-- were.
create or replace macro leaning(prior_rate, prior_requests, seen_rate, seen_requests) as
coalesce(
    (prior_rate * prior_requests + seen_rate * seen_requests) / (prior_requests + seen_requests),
    prior_rate
);
