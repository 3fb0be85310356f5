"""LiteLLM's table from a server on this machine, beside its export as CSV."""

from dataclasses import replace

import click

from tests.postgres.server import find_programs, new_database, running_server

from .bench import Bench
from .inputs import Logs, Totals

ROWS = 1_000_000
# Synthetic rows of a month. Real ones have some 10 KB more of metadata, which only CSV must read.
FILL = """
insert into "LiteLLM_SpendLogs" (
    request_id, call_type, api_key, spend, total_tokens, prompt_tokens, completion_tokens,
    "startTime", "endTime", "completionStartTime", request_duration_ms, model, model_id,
    model_group, custom_llm_provider, "user", metadata, cache_hit, request_tags, team_id, messages,
    response, proxy_server_request, session_id, status
)
select
    'chatcmpl-' || md5(id), 'acompletion', md5(app), (3 * plain + 0.3 * read + 15 * output) / 1e6,
    plain + read + output, plain + read, output, at, at + '2 s', at + '1 s', 2000,
    'claude-sonnet-4-6', md5('deployment'), 'sonnet', 'anthropic', 'default_user_id',
    jsonb_build_object(
        'user_api_key', md5(app), 'user_api_key_alias', app, 'user_api_key_team_alias', 'care',
        'usage_object', jsonb_build_object(
            'prompt_tokens', plain + read, 'completion_tokens', output,
            'cache_read_input_tokens', read, 'cache_creation_input_tokens', 0,
            'prompt_tokens_details', jsonb_build_object('cached_tokens', read)
        )
    ),
    'None', '[]', md5('team'), '{}', '{}', '{}', md5((n / 8)::text), 'success'
from generate_series(1, %(rows)s) as n,
lateral (
    select
        %(seed)s || '-' || n, 'synthetic-app-' || n / 8 %% 24,
        timestamp '2026-11-01' + n * interval '30 days' / %(rows)s,
        10 + n %% 53, 4000 + n %% 9973, 20 + n %% 601
) as calls (id, app, at, plain, read, output)
"""
TOTALS = """
select
    count(*), sum(prompt_tokens) - sum(read), sum(read), 0, sum(completion_tokens)
from "LiteLLM_SpendLogs", cast(metadata #> '{usage_object,cache_read_input_tokens}' as int) as read
"""
EXPORT = 'copy "LiteLLM_SpendLogs" to stdout with (format csv, header)'


def postgres(bench: Bench) -> None:
    """A million of LiteLLM's spend logs, from PostgreSQL and from CSV."""
    if not (programs := find_programs()):
        raise click.ClickException("PostgreSQL's server is not installed")
    folder = bench.scratch / "spend-logs"
    folder.mkdir()
    with running_server(programs) as port, new_database(port, "litellm") as database:
        connection = database.connection
        connection.execute(FILL, {"rows": round(ROWS * bench.scale), "seed": str(bench.seed)})
        connection.execute("vacuum analyze")
        with connection.cursor().copy(EXPORT) as rows, (folder / "export.csv").open("wb") as file:
            file.writelines(rows)
        totals = Totals(*connection.execute(TOTALS).fetchone())
        logs = Logs([folder], totals, (folder / "export.csv").stat().st_size)
        from_csv = bench.reading("ingest", logs)
        command = [database.address() if part == folder else part for part in from_csv.command]
        table, csv = bench.race(
            "LiteLLM's spend logs",
            logs,
            replace(from_csv, name="from PostgreSQL, on the same cores", command=command),
            replace(from_csv, name="from CSV"),
        )
    bench.at_least("PostgreSQL, speed over CSV", csv.seconds / table.seconds, 1)
