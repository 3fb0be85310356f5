-- What uncached audio or images cost beyond text. sign() lets DuckDB fold a null column away.
create or replace macro media_premium(tokens, cached_tokens, uncached_tokens, extra_rate) as
coalesce(
    sign(tokens) * least(tokens - coalesce(cached_tokens, 0), uncached_tokens) * extra_rate, 0
);
