-- Where one cause's tokens end in a missed prompt. Slivers within rounding join their neighbour.
create or replace macro miss_edge(miss, tokens) as
case
    when miss.sole_cause is not null then miss.lost_to_tokens
    when coalesce(tokens, 0) < miss.lost_from_tokens + 128 then miss.read_tokens
    when tokens > miss.lost_to_tokens - 128 then miss.lost_to_tokens
    else tokens
end;
