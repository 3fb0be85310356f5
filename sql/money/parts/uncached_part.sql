-- How much of a request's audio or images was plain input. Null if it has none.
create or replace macro uncached_part(tokens, cached_tokens, uncached_tokens) as
if(tokens is null, null, least(tokens - coalesce(cached_tokens, 0), uncached_tokens));
