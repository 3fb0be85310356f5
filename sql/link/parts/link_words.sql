-- The words that describe a link. Stored links hold their places, which are quicker to write.
create or replace macro link_words() as {
    -- From the weakest evidence to the strongest.
    'kinds': ['provider', 'assumed', 'head', 'resumed', 'size', 'loose', 'key', 'turn', 'block'],
    'cachings': ['untimed', 'unknown', 'off', 'automatic', 'on'],
    'parts': ['head', 'prefix', 'conversation'],
    'evidences': ['none', 'assumed', 'tokens', 'session', 'key', 'body', 'provider']
};
