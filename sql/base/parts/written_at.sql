-- Tokens written at one TTL: those stated, and the unstated rest if it falls to this TTL.
-- Null where the writes are unknown.
create or replace macro written_at(ttl, stated_tokens, unstated_ttl, unstated_tokens) as
coalesce(stated_tokens, 0) + unstated_tokens * (unstated_ttl = ttl)::bigint;
