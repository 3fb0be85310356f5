"""Each case makes its input, times the tools on it and holds the result against its target."""

import sys
from dataclasses import replace
from functools import cache, reduce
from operator import add
from pathlib import Path

from .bench import Bench
from .inputs import Logs, Traffic, records
from .inputs.bodies import bodies as write_bodies
from .inputs.spans import spans as write_spans
from .inputs.trajectories import trajectories as write_trajectories
from .inputs.transcripts import transcripts as write_transcripts
from .measure import Contender, Timing, run, run_checked
from .postgres import postgres

SAMPLE_LOGS = Path(__file__).parent.parent / "sample_logs"
EXAMPLE_BODIES = sorted((SAMPLE_LOGS.parent / "docs/examples").glob("request-*.json"))
MILLION = 1_000_000
GB = 1e9
MEMORY_LIMIT = "300MB"
GROUPED_QUERIES = {
    "requests": "select workload, model, count(*), sum(prompt_tokens) from requests group by all",
    "costs": "select workload, sum(input_usd), sum(saved_usd) from costs group by all",
    "reuse": "select workload, evidence, sum(expected_tokens) from reuse group by all",
    "gaps": "select workload, evidence, avg(gap_seconds), sum(tokens) from gaps group by all",
    "misses": "select workload, cause, sum(lost_usd) from misses group by all",
}
CONTAINERS = {
    "JSON Lines": records.claude,
    "JSON Lines in gzip": records.claude_gzip,
    "A JSON array": records.claude_array,
    "Parquet": records.claude_parquet,
    "CSV": records.claude_csv,
}
# `check` and `audit` exit with 3 on a finding.
FOUND_OR_NOT = (0, 3)
HARD_SHAPES = {
    "One prefix shared by every request": (
        records.claude_keyed,
        Traffic(MILLION, turns=1, workloads=1, days=1, is_growing=False),
    ),
    "One conversation": (records.claude, Traffic(50_000, turns=float("inf"), workloads=1, days=1)),
    "One request a session": (records.claude, Traffic(MILLION, turns=1)),
    "5,000 workloads": (records.claude, Traffic(MILLION, workloads=5000)),
}


def transcripts(bench: Bench) -> None:
    """2.5 GB of Claude Code transcripts: first ingest, the same again, and the whole job."""
    logs = bench.logs(write_transcripts, Traffic(150_000, turns=60))
    first, again, whole, ccusage, kvleak = bench.race(
        "Claude Code transcripts",
        logs,
        bench.reading("ingest", logs, store="first"),
        replace(bench.reading("ingest", logs, start_from="first"), name="cachetally ingest, again"),
        bench.reading("run", logs),
        bench.peers.ccusage(logs),
        bench.peers.kvleak(logs),
    )
    bench.at_least("first ingest, speed over ccusage", ccusage.seconds / first.seconds, 2)
    bench.at_least("nothing new, speed over ccusage", ccusage.seconds / again.seconds, 10)
    bench.at_least("transcripts to the page, speed over kvleak", kvleak.seconds / whole.seconds, 3)


def dashboard(bench: Bench) -> None:
    """3M Claude API records to the finished dashboard."""
    logs = bench.logs(records.claude, Traffic(3 * MILLION))
    ours, _, kvleak, _ = bench.race(
        "Claude API records",
        logs,
        bench.reading("run", logs),
        bench.reading("ingest", logs),
        bench.peers.kvleak(logs),
        bench.floor("duckdb_columns", logs),
    )
    bench.at_least("dashboard, speed over kvleak", kvleak.seconds / ours.seconds, 5)
    bench.at_most("dashboard, memory", ours.peak_bytes / GB, 1, "GB")


def bedrock(bench: Bench) -> None:
    """Ingest of 1M Bedrock invocation records."""
    logs = bench.logs(records.bedrock, Traffic(MILLION))
    contenders = bench.reading("ingest", logs), bench.peers.cachecanary(logs)
    ours, peer = bench.race("Bedrock invocation records, no request bodies", logs, *contenders)
    bench.at_least("Bedrock, speed over cachecanary", peer.seconds / ours.seconds, 15)


def litellm(bench: Bench) -> None:
    """Ingest of 1M LiteLLM records."""
    logs = bench.logs(records.litellm, Traffic(MILLION))
    contenders = bench.reading("ingest", logs), bench.peers.prompt_cache_doctor(logs)
    ours, peer = bench.race("LiteLLM records, no request bodies", logs, *contenders)
    bench.at_least("LiteLLM, speed over prompt-cache-doctor", peer.seconds / ours.seconds, 15)


def bodies(bench: Bench) -> None:
    """2 GB of logs with request bodies, hashed."""
    logs = bench.logs(write_bodies, Traffic(41_000, turns=20, days=3))
    hashed_totals = bench.store_totals("store", "stored_requests where prompt is not null")
    ingest = replace(bench.reading("ingest", logs), totals=hashed_totals)
    contenders = ingest, bench.floor("msgspec_bodies", logs)
    ours, floor = bench.race("Calls with request bodies", logs, *contenders)
    bench.at_least("bodies, speed", logs.size / 1e6 / ours.seconds, 400, "MB/s")
    bench.at_least("bodies, speed over the floor", floor.seconds / ours.seconds, 0.6)


def nested(bench: Bench) -> None:
    """1M calls as OpenTelemetry spans, and 1M inside agents' trajectories."""
    for write, turns in (write_spans, 8), (write_trajectories, 30):
        logs, name = bench.logs(write, Traffic(MILLION, turns=turns)), write.__name__
        contenders = bench.reading("ingest", logs), bench.floor(f"msgspec_{name}", logs)
        ours, floor = bench.race(name.capitalize(), logs, *contenders)
        bench.at_least(f"{name}, speed over the floor", floor.seconds / ours.seconds, 0.5)


def small_files(bench: Bench) -> None:
    """50,000 one-record files."""
    logs = bench.logs(records.litellm_files, Traffic(50_000, days=1))
    few = bench.logs(records.litellm, Traffic(0, days=1))
    ours, start_up, floor = bench.race(
        "One-record files",
        logs,
        bench.reading("ingest", logs),
        replace(bench.reading("ingest", few), name="start-up: ingest of one small file"),
        bench.floor("open_and_read", logs),
    )
    ratio = (ours.seconds - start_up.seconds) / floor.seconds
    bench.at_most("small files, time less start-up over the floor", ratio, 3)


def containers(bench: Bench) -> None:
    """The same million records as one file of each kind."""
    seconds = {}
    for title, write in CONTAINERS.items():
        logs = bench.logs(write, Traffic(MILLION))
        seconds[title] = bench.race(title, logs, bench.reading("ingest", logs))[0].seconds
    lines = seconds.pop("JSON Lines")
    for title, taken in seconds.items():
        bench.at_most(
            f"{title}, time over JSON Lines", taken / lines, 1 if title == "Parquet" else 1.5
        )


def commands(bench: Bench) -> None:
    """The other commands and the Python API, on a store of 3M requests."""
    logs = bench.logs(records.claude, Traffic(3 * MILLION))
    run_checked(bench.reading("run", logs), bench.scratch)
    size = sum(path.stat().st_size for path in (bench.scratch / "store").rglob("*.*"))
    bench.at_most("store, for a million requests", size / logs.totals.requests, 50, "MB")

    def on_store(name: str, *arguments: str | Path) -> Contender:
        return bench.command(f"cachetally {name}", name, *arguments, "--store", "store")

    finder = on_store("query", "select max(request_id) from misses", "--format", "csv")
    missed = run(finder.command, bench.environment, bench.scratch)[1].split()[-1]
    program = f"import cachetally; cachetally.connect('store').sql({GROUPED_QUERIES['costs']!r})"
    python = [sys.executable, "-c", f"{program}.fetchall()"]
    bench.race(
        "On 3M requests",
        None,
        on_store("report"),
        replace(on_store("check"), statuses=FOUND_OR_NOT),
        on_store("compare", "--at", "2026-11-15"),
        on_store("explain", missed),
        Contender("cachetally.connect and a grouped query", python, bench.environment),
    )
    workload = on_store("query", "select min(workload) from spend", "--format", "csv")
    name = run(workload.command, bench.environment, bench.scratch)[1].split()[-1]
    quick = (
        on_store("whatif", "--workload", name, "--model", "claude-haiku-4-5"),
        on_store("statement", "--month", "2026-11"),
        replace(on_store("audit", *EXAMPLE_BODIES, "--workload", name), statuses=FOUND_OR_NOT),
        *(
            replace(on_store("query", f"from {view}"), name=f"cachetally query on {view}")
            for view in ("findings", "fixes", "reconciliation", "cache_lifetimes", "miss_factors")
        ),
    )
    for contender, timing in zip(quick, bench.race("On the same", None, *quick), strict=True):
        bench.at_most(contender.name, timing.seconds, 2, "s")
    requests = bench.logs(write_bodies, Traffic(2000, turns=20, days=3))
    audit = bench.command("cachetally audit", "audit", *requests.folders)
    bench.race("Request bodies", requests, replace(audit, statuses=FOUND_OR_NOT))


def days_of_logs(bench: Bench, days: int) -> Logs:
    traffic = (Traffic(MILLION, days=1, first_day=day) for day in range(days))
    return reduce(add, (bench.logs(records.claude, day) for day in traffic))


@cache
def build_month(bench: Bench) -> Timing:
    """Build the store `month`, which several cases use."""
    logs = days_of_logs(bench, 30)
    return bench.race("Full build, 30 days", logs, bench.reading("run", logs, store="month"))[0]


def growth(bench: Bench) -> None:
    """A full build of 3M requests against one of 30M, both at 1M a day."""
    logs = days_of_logs(bench, 3)
    [small] = bench.race("Full build, 3 days", logs, bench.reading("run", logs))
    large = build_month(bench)
    bench.at_most("ten times the requests, time", large.seconds / small.seconds, 11)
    bench.at_most("ten times the requests, memory", large.peak_bytes / small.peak_bytes, 1.5)


def night(bench: Bench) -> None:
    """One more night on a store of 30M requests, with the report."""
    build_month(bench)
    logs = days_of_logs(bench, 31)
    [ours] = bench.race("Night 31", logs, bench.reading("run", logs, start_from="month"))
    bench.at_most("one more night, time", ours.seconds, 8, "s")
    bench.at_most("one more night, memory", ours.peak_bytes / GB, 1, "GB")


def queries(bench: Bench) -> None:
    """A grouped query on each per-request view of that store."""
    build_month(bench)
    contenders = [
        bench.command(f"cachetally query on {view}", "query", sql, "--store", "month")
        for view, sql in GROUPED_QUERIES.items()
    ]
    # The last conversations run into a 31st day, so the report left the first one unlinked.
    linking = bench.command("first query", "query", GROUPED_QUERIES["reuse"], "--store", "month")
    first = run_checked(linking, bench.scratch)
    timings = bench.race("Grouped queries on the 30 days", None, *contenders)
    bench.at_most("slowest grouped query", max(timing.seconds for timing in timings), 3, "s")
    bench.at_most("first query, which also links a day", first.seconds, 3, "s")


def start_up(bench: Bench) -> None:
    """--help, a small query, and the main job on the sample logs."""
    samples = bench.reading("run", Logs([SAMPLE_LOGS]))
    query = "select workload, sum(saved_usd) from costs group by all"
    main_job, small_query, usage = bench.race(
        "Start-up",
        None,
        replace(samples, name="cachetally run sample_logs"),
        bench.command("cachetally query", "query", query, "--store", "store"),
        bench.command("cachetally --help", "--help"),
    )
    bench.at_most("--help", usage.seconds, 0.15, "s")
    bench.at_most("a small query", small_query.seconds, 0.6, "s")
    bench.at_most("run sample_logs", main_job.seconds, 1.5, "s")


def shapes(bench: Bench) -> None:
    """The shapes that break window functions, beside ordinary traffic."""
    ordinary = {"Ordinary traffic": (records.claude, Traffic(MILLION))}
    for title, (write, traffic) in (ordinary | HARD_SHAPES).items():
        logs = bench.logs(write, traffic)
        bench.race(title, logs, bench.reading("run", logs))


def memory_limit(bench: Bench) -> None:
    """3M requests in one day under a small memory limit: the job must spill and finish."""
    logs = bench.logs(records.claude, Traffic(3 * MILLION, days=1))
    config = bench.scratch / "limited.toml"
    config.write_text(f'[analysis]\nmemory_limit = "{MEMORY_LIMIT}"\n')
    limited = bench.reading("run", logs, "--config", config)
    bench.race(
        "One day under a memory limit",
        logs,
        bench.reading("run", logs),
        replace(limited, name=f"cachetally run, memory_limit = {MEMORY_LIMIT}"),
    )


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (
        *(start_up, transcripts, dashboard, bedrock, litellm, bodies, nested, small_files),
        *(containers, postgres, commands, shapes, memory_limit, growth, night, queries),
    )
}
