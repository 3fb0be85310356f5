-- What a priced request paid for its prompt from the end of its read up to `tokens`. A prompt is
-- billed in order: read, long-lived writes, short-lived writes, uncached.
create or replace macro input_usd_up_to(request, tokens) as
coalesce(
    least(tokens - request.read_tokens, request.long_write_tokens) * request.long_write_rate, 0
)
+ coalesce(
    least(
        greatest(tokens - request.read_tokens - request.long_write_tokens, 0),
        request.short_write_tokens
    ) * request.short_write_rate,
    0
)
+ greatest(
    tokens - request.read_tokens - request.long_write_tokens - request.short_write_tokens, 0
) * request.input_rate;
