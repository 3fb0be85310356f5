-- Where one cause's tokens end in a missed prompt. Slivers within rounding join their neighbour.
create or replace macro miss_edge(tokens, read_tokens, lost_from_tokens, lost_to_tokens) as
case
    when tokens < lost_from_tokens + 128 then read_tokens
    when tokens > lost_to_tokens - 128 then lost_to_tokens
    else tokens
end;
