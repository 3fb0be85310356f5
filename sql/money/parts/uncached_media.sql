-- The audio or image tokens that were not read from the cache.
create or replace macro uncached_media(media_tokens, cached_tokens, uncached_tokens) as
if(media_tokens is null, 0, least(media_tokens - coalesce(cached_tokens, 0), uncached_tokens));
