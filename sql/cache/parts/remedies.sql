-- What to change for each kind of finding. A row for an audience beats the one for 'any'.
-- {ttl} stands for the TTL as the APIs spell it.
create or replace view remedies (kind, audience, action) as
values
    (
        'change_ttl', 'any',
        'Set `"cache_control": {"type": "ephemeral", "ttl": "{ttl}"}` on every marker.'
    ),
    (
        'change_ttl', 'bedrock',
        'Set `{"cachePoint": {"type": "default", "ttl": "{ttl}"}}` on Converse, or '
        || '`"cache_control": {"type": "ephemeral", "ttl": "{ttl}"}` on InvokeModel.'
    ),
    (
        'change_ttl', 'openai',
        'Set `"prompt_cache_options": {"ttl": "{ttl}"}`. Only the Responses API offers 12h.'
    ),
    (
        'change_ttl', 'claude_code',
        'Set `"promptCacheTtl": "{ttl}"` in Claude Code''s settings, and '
        || '`"subagentPromptCacheTtl": "{ttl}"` for subagents.'
    ),
    (
        'split_ttl', 'any',
        'Put `"cache_control": {"type": "ephemeral", "ttl": "1h"}` on the last system block and '
        || '`"cache_control": {"type": "ephemeral"}` on the last message.'
    ),
    (
        'split_ttl', 'bedrock',
        'Put `{"cachePoint": {"type": "default", "ttl": "1h"}}` after the system prompt and '
        || '`{"cachePoint": {"type": "default"}}` after the last message.'
    ),
    (
        'keep_alive', 'any',
        'Use `"cache_control": {"type": "ephemeral"}`, and while a prefix is idle resend it with '
        || '`"max_tokens": 0` every 270 seconds, for up to {minutes} minutes.'
    ),
    (
        'turn_on', 'any',
        'Add `"cache_control": {"type": "ephemeral", "ttl": "{ttl}"}` to the last block that '
        || 'repeats: the end of the system prompt, or the last message of a conversation.'
    ),
    (
        'turn_on', 'bedrock',
        'Add `{"cachePoint": {"type": "default", "ttl": "{ttl}"}}` after the last block that '
        || 'repeats. On InvokeModel, put `"cache_control": {"type": "ephemeral", "ttl": "{ttl}"}` '
        || 'on that block.'
    ),
    (
        'turn_on', 'openai',
        'Put `"prompt_cache_breakpoint": {"mode": "explicit", "ttl": "{ttl}"}` on the last block '
        || 'that repeats.'
    ),
    (
        'turn_on', 'litellm',
        'Add `cache_control_injection_points: [{location: message, role: system, control: '
        || '{type: ephemeral, ttl: {ttl}}}]` to the model''s `litellm_params`.'
    ),
    ('turn_off', 'any', 'Remove every `cache_control` from the request.'),
    ('turn_off', 'bedrock', 'Remove every `cachePoint` and `cache_control` from the request.'),
    (
        'turn_off', 'openai',
        'Set `"prompt_cache_options": {"mode": "explicit"}` and send no breakpoints.'
    ),
    ('turn_off', 'claude_code', 'Set `DISABLE_PROMPT_CACHING=1` in Claude Code''s environment.'),
    (
        'move_volatile_value', 'any',
        'Move the value out of the tools and system prompt, into the last user message after the '
        || 'marker. `cachetally explain` shows where it is.'
    ),
    (
        'sort_tools', 'any',
        'Send the tools in one order, as with `sorted(tools, key=lambda tool: tool["name"])`.'
    ),
    (
        'sort_keys', 'any',
        'Build tool schemas with one key order, as with '
        || '`json.loads(json.dumps(tools, sort_keys=True))`.'
    ),
    (
        'stabilise_prefix', 'any',
        'Keep tools, system prompt, settings and earlier turns byte for byte the same, and only '
        || 'append. `cachetally audit` on two consecutive request bodies shows what differs.'
    ),
    (
        'stabilise_prefix', 'claude_code',
        'Connect MCP servers, choose settings and upgrade between sessions, not during one.'
    ),
    (
        'move_marker', 'any',
        'Put `"cache_control": {"type": "ephemeral"}` on the last block that the next request '
        || 'will repeat, and on one more block within every 20 that a turn adds.'
    ),
    (
        'move_marker', 'bedrock',
        'Put `{"cachePoint": {"type": "default"}}` after the last block that the next request '
        || 'will repeat, and one more within every 20 blocks that a turn adds.'
    ),
    (
        'move_marker', 'openai',
        'Put `"prompt_cache_breakpoint": {"mode": "explicit"}` on the last block that the next '
        || 'request will repeat.'
    ),
    (
        'route_by_prefix', 'any',
        'Send requests that share a prefix to one deployment and region, for instance by a hash '
        || 'of the system prompt or the session id.'
    ),
    (
        'route_by_prefix', 'bedrock',
        'Call one region instead of a cross-region profile, if its quota and price allow, and '
        || 'keep a conversation in the region where it began.'
    ),
    (
        'route_by_prefix', 'litellm',
        'Set `router_settings.optional_pre_call_checks: ["prompt_caching"]` in the LiteLLM config.'
    ),
    (
        'warm_before_fan_out', 'any',
        'Send one request first, and release the rest when its response begins.'
    ),
    (
        'warm_before_fan_out', 'anthropic',
        'Send the shared prefix once with `"max_tokens": 0`, and release the other requests when '
        || 'it returns.'
    ),
    (
        'warm_before_fan_out', 'openai',
        'Send one request first, or on the Responses API one with '
        || '`"prompt_cache_options": {"prewarm": true}`, and release the rest when it responds.'
    ),
    (
        'log_cache_fields', 'any',
        'Log the whole `usage` object of each response, with `cache_read_input_tokens`, '
        || '`cache_creation_input_tokens` and `cache_creation`.'
    ),
    (
        'log_cache_fields', 'bedrock',
        'Log the whole `usage` object of each response, with `cacheReadInputTokens`, '
        || '`cacheWriteInputTokens` and `cacheDetails`. In invocation logs, turn on text delivery.'
    ),
    (
        'log_cache_fields', 'openai',
        'Log the whole `usage` object of each response, with `cached_tokens` and '
        || '`cache_write_tokens` in its input details.'
    );
