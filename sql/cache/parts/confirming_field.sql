-- The usage field that will show whether a change has worked.
create or replace macro confirming_field(api, kind, ttl) as
case
    when kind = 'change_ttl'
        then
            case api
                when 'openai'
                    then
                        '`input_tokens_details.cache_write_tokens_details.ttl_' || ttl || '_tokens`'
                when 'bedrock' then '`usage.cacheDetails` with `"ttl": "' || ttl || '"`'
                else '`usage.cache_creation.ephemeral_' || ttl || '_input_tokens`'
            end || ' holds the writes'
    when kind = 'turn_off'
        then
            case api
                when 'openai' then '`cache_write_tokens` in the usage details'
                when 'bedrock' then '`usage.cacheWriteInputTokens`'
                else '`usage.cache_creation_input_tokens`'
            end || ' falls to 0'
    else
        case api
            when 'openai' then '`cached_tokens` in the usage details'
            when 'bedrock' then '`usage.cacheReadInputTokens`'
            else '`usage.cache_read_input_tokens`'
        end || if(kind = 'log_cache_fields', ' appears in the log', ' rises')
end;
