"""Usage records with no request bodies, which DuckDB writes straight from `calls`."""

from pathlib import Path

from duckdb import DuckDBPyConnection

CLAUDE = """
    timestamp, workload, {identity}, request_id as id, 'message' as type, model,
    {{
        'input_tokens': uncached_tokens,
        'cache_read_input_tokens': read_tokens,
        'cache_creation_input_tokens': write_tokens,
        'cache_creation': {{
            'ephemeral_5m_input_tokens': write_tokens, 'ephemeral_1h_input_tokens': 0
        }},
        'output_tokens': output_tokens
    }} as usage
"""
CLAUDE_SESSIONS = CLAUDE.format(identity="session_id")
TABLE = """
    request_id, timestamp, workload, session_id, model,
    uncached_tokens as input_tokens, read_tokens as cache_read_input_tokens,
    write_tokens as cache_creation_input_tokens, output_tokens
"""
BEDROCK = """
    'ModelInvocationLog' as schemaType, '1.0' as schemaVersion,
    left(timestamp, 19) || 'Z' as timestamp, '000000000000' as accountId,
    {'arn': 'arn:aws:sts::000000000000:assumed-role/' || workload || '/worker'} as identity,
    'us-east-1' as region, md5(request_id)::uuid as requestId, 'Converse' as operation,
    'us.anthropic.' || replace(model, 'haiku-4-5', 'haiku-4-5-20251001-v1:0') as modelId,
    {'session_id': session_id} as requestMetadata,
    {
        'inputContentType': 'application/json',
        'inputTokenCount': uncached_tokens,
        'cacheReadInputTokenCount': read_tokens,
        'cacheWriteInputTokenCount': write_tokens
    } as input,
    {
        'outputContentType': 'application/json',
        'outputBodyJson': {
            'output': {'message': {'role': 'assistant', 'content': [{'text': 'Synthetic.'}]}},
            'stopReason': 'end_turn',
            'metrics': {'latencyMs': latency_ms},
            'usage': {
                'inputTokens': uncached_tokens,
                'cacheReadInputTokens': read_tokens,
                'cacheWriteInputTokens': write_tokens,
                'outputTokens': output_tokens,
                'totalTokens': uncached_tokens + read_tokens + write_tokens + output_tokens
            }
        },
        'outputTokenCount': output_tokens
    } as output
"""
LITELLM = """
    request_id as id, md5(request_id)::uuid as trace_id, session_id,
    'acompletion' as call_type, 'success' as status, null as cache_hit,
    epoch(started_at) as startTime, startTime + latency_ms / 1000 as endTime,
    startTime + 0.4 as completionStartTime,
    model, 'anthropic' as custom_llm_provider, workload as model_group,
    'deployment-' || opener % 3 as model_id,
    uncached_tokens + read_tokens + write_tokens as prompt_tokens,
    output_tokens as completion_tokens, prompt_tokens + output_tokens as total_tokens,
    {
        'user_api_key_alias': workload,
        'user_api_key_team_id': 'team-' || workload_number % 4,
        'usage_object': {
            'prompt_tokens': prompt_tokens,
            'completion_tokens': output_tokens,
            'total_tokens': total_tokens,
            'cache_read_input_tokens': read_tokens,
            'cache_creation_input_tokens': write_tokens,
            'prompt_tokens_details': {'cached_tokens': read_tokens, 'text_tokens': uncached_tokens}
        }
    } as metadata,
    {'id': request_id, 'model': model, 'usage': metadata['usage_object']} as response
"""


def write_records(
    calls: DuckDBPyConnection,
    columns: str,
    folder: Path,
    name: str = "calls.jsonl",
    options: str = "format json",
) -> Path:
    path = folder / name
    query = f"select {columns} from calls order by started_at, number"
    calls.execute(f"copy ({query}) to ? ({options})", [str(path)])
    return path


def claude(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, CLAUDE_SESSIONS, folder)


def claude_keyed(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, CLAUDE.format(identity="workload as prefix_id"), folder)


def claude_gzip(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, CLAUDE_SESSIONS, folder, "calls.jsonl.gz")


def claude_array(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, CLAUDE_SESSIONS, folder, "calls.json", "format json, array true")


def claude_parquet(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, CLAUDE_SESSIONS, folder, "calls.parquet", "format parquet")


def claude_csv(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, TABLE, folder, "calls.csv", "format csv")


def bedrock(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, BEDROCK, folder)


def litellm(calls: DuckDBPyConnection, folder: Path) -> None:
    write_records(calls, LITELLM, folder)


def litellm_files(calls: DuckDBPyConnection, folder: Path) -> None:
    """Write one file per call, a thousand to a folder, as LiteLLM does on S3."""
    path = write_records(calls, LITELLM, folder)
    with path.open("rb") as lines:
        for number, line in enumerate(lines):
            parent = folder / f"{number // 1000:03}"
            parent.mkdir(exist_ok=True)
            (parent / f"time-{number:07}.json").write_bytes(line.rstrip())
    path.unlink()
