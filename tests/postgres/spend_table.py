"""LiteLLM's table, and synthetic rows for it."""

from dataclasses import dataclass
from urllib.parse import quote

PASSWORD = "hunter2/p@ss#word"
TABLE = """
create table "LiteLLM_SpendLogs" (
    request_id text primary key, call_type text, api_key text, spend double precision,
    total_tokens integer, prompt_tokens integer, completion_tokens integer,
    "startTime" timestamp(3) not null, "endTime" timestamp(3), "completionStartTime" timestamp(3),
    model text, model_id text, model_group text, custom_llm_provider text, api_base text,
    "user" text, metadata jsonb, cache_hit text, cache_key text, request_tags jsonb, team_id text,
    end_user text, requester_ip_address text, messages jsonb, response jsonb,
    proxy_server_request jsonb, session_id text, status text, mcp_namespaced_tool_name text,
    agent_id text, request_duration_ms integer, created_at timestamp(3), updated_at timestamp(3),
    litellm_call_id text, billing_agent_id text, organization_id text
);
create index on "LiteLLM_SpendLogs" ("startTime");
"""
ROWS = """
insert into "LiteLLM_SpendLogs" (
    request_id, call_type, spend, total_tokens, prompt_tokens, completion_tokens, "startTime",
    "endTime", model, custom_llm_provider, metadata, team_id
)
select
    'chatcmpl-' || md5(concat(n, %(first)s::timestamp)),
    'acompletion', 0.00129, 1050, 1000, 50, at, at + '2 s',
    'claude-sonnet-4-6', 'anthropic', '{"user_api_key_alias": "chat", "usage_object": {
        "prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}}}', 'care'
from generate_series(0, %(count)s - 1) as n,
lateral (select %(first)s::timestamp + n * %(step)s::interval) as times (at)
"""


@dataclass
class Database:
    connection: object
    port: int
    name: str

    def address(self, user="admin", password=PASSWORD, port=None):
        login = f"{user}:{quote(password, safe='')}"
        return f"postgresql://{login}@127.0.0.1:{port or self.port}/{self.name}"

    def add(self, count, first="2026-12-01 00:00", step="1 hour"):
        self.connection.execute(ROWS, {"count": count, "first": first, "step": step})

    def run(self, sql):
        self.connection.execute(sql.replace("LOGS", '"LiteLLM_SpendLogs"'))
