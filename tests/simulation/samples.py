"""Make sample_logs/ and docs/examples/: `python -m tests.simulation.samples`."""

import gzip
import json
from collections import defaultdict
from dataclasses import replace
from functools import partial
from pathlib import Path

from tests.bills.provider_reports import anthropic_cost, anthropic_usage
from tests.containers.packings import zstd
from tests.simulation import faults, logs, responses
from tests.simulation.bodies import TTL_NAMES, claude_body
from tests.simulation.cache import simulate
from tests.simulation.calls import (
    BEDROCK_OPUS,
    BEDROCK_SONNET,
    DAY,
    FIVE_MINUTES,
    GPT_4_1,
    HOUR,
    OPUS,
    OPUS_5_5,
    SONNET,
    TERRA,
    WRITE_FACTORS,
)
from tests.simulation.logs import json_lines, wrapped
from tests.simulation.policies import with_ttl
from tests.simulation.traffic import START, Application

ROOT = Path(__file__).parents[2]
MIDNIGHTS = [START + day * DAY for day in range(30)]
# 2026-12-22 at 14:00 UTC.
REGRESSION_AT = START + 20 * DAY + 14 * HOUR
# 2026-12-15 at 09:00 UTC.
FIXED_AT = START + 13 * DAY + 9 * HOUR
LOGGED_BODIES = 6
DISCOUNT = 0.12
BATCH_JOBS = ("tagging", "backfill")
TEAMS = {
    "support": ("support-chat", "wiki-search"),
    "catalog": ("catalog-sync", "price-watch"),
    "legal": ("contract-review",),
    "finance": ("invoice-extraction",),
    "platform": ("eval-runner", "release-notes", "model-trial", "sales-assistant"),
}
TEAM_OF = {workload: team for team, workloads in TEAMS.items() for workload in workloads}


def grouped(traffic, key):
    groups = defaultdict(list)
    for served in traffic:
        groups[key(served.call)].append(served)
    return groups.items()


def day_of(call):
    return logs.iso(call.at)[:10]


def daily(hour):
    return [midnight + hour * HOUR for midnight in MIDNIGHTS]


def application_log(serve, calls, api=None):
    return json_lines(wrapped(served, "ids", api) for served in serve(calls))


def log_with_a_few_bodies(name, traffic, apis=(None,)):
    """A workload that never reads logs its last bodies too, to show that its prompts are alike."""
    records = [wrapped(served, "ids", apis[n % len(apis)]) for n, served in enumerate(traffic)]
    yield f"{name}.jsonl.gz", json_lines(records[:-LOGGED_BODIES])
    last = zip(records[-LOGGED_BODIES:], traffic[-LOGGED_BODIES:], strict=True)
    bodies = (record | wrapped(served, "bodies", apis[0]) for record, served in last)
    yield f"{name}-bodies.jsonl.zst", json_lines(bodies)


def bursts(app, starts, number, pause):
    return [at for start in starts for at in app.arrivals(number, pause, start)]


def coding_agent(serve):
    """Healthy: long sessions with breaks on the 1-hour TTL, and subagents on 5 minutes."""
    app = Application("coding-agent", OPUS_5_5, head_tokens=18_000, ttl=HOUR)
    subagent_head = app.new_head(9000, tools=3)
    calls = app.agent(daily(9), (60, 100), breaks=(0.12, (600, 3300)), result=(500, 3500))
    for parent in [call for call in calls if call.turn == 20][::3]:
        ids = {"session": parent.session, "agent": "explore"}
        calls += app.agent([parent.at + 5], head=subagent_head, ttl=FIVE_MINUTES, **ids)
    for (session, agent), traffic in grouped(serve(calls), lambda c: (c.session, c.agent)):
        name = f"{session}/subagents/agent-{agent}" if agent else session
        path = f"claude-code/projects/-srv-coding-agent/{name}.jsonl.gz"
        yield path, json_lines(logs.claude_code_transcript(traffic))


def catalog_sync(serve):
    """Every 20 minutes on the 5-minute TTL: it always writes and never reads."""
    app = Application("catalog-sync", SONNET, head_tokens=148_000)
    calls = app.batch(app.arrivals(30 * 72 - 2, (1195, 1205), START + 60), (800, 3000))
    yield from log_with_a_few_bodies("claude/catalog-sync", serve(calls))


def support_chat(serve):
    """Healthy until a release puts the time in the system prompt. Bodies are kept for ten days."""
    app = Application("support-chat", OPUS, head_tokens=15_000, ttl=HOUR)
    calls = app.chat(app.office_hours(17), breaks=(0.15, (400, 2400)))
    traffic = serve(faults.since(calls, REGRESSION_AT, faults.timestamp))
    for has_body, part in grouped(traffic, lambda call: call.at >= MIDNIGHTS[20]):
        name, detail = ("-bodies.jsonl.zst", "bodies") if has_body else (".jsonl.gz", "ids")
        yield f"claude/support-chat{name}", json_lines(wrapped(served, detail) for served in part)


def price_watch(serve):
    """Every 15 minutes of the working day, on the 5-minute TTL until it moves to the 1-hour TTL."""
    app = Application("price-watch", SONNET, head_tokens=60_000)
    calls = app.batch(bursts(app, daily(9), 24, (895, 905)))
    fixed = faults.since(calls, FIXED_AT, partial(with_ttl, ttl=HOUR))
    yield "claude/price-watch.jsonl.gz", application_log(serve, fixed)


def contract_review(serve):
    """A gateway spreads each conversation about a long contract over three deployments."""
    app = Application("contract-review", BEDROCK_OPUS, head_tokens=5000)
    calls = app.chat(app.office_hours(10), pause=(15, 90), opening=(60_000, 140_000))
    traffic = serve(faults.rerouted(calls, ("bedrock-east", "bedrock-west", "bedrock-north")))
    yield "litellm/payloads.jsonl.gz", json_lines(map(logs.litellm_payload, traffic))


def eval_runner(serve):
    """Twenty calls about one document start at once, so all of them write it."""
    app = Application("eval-runner", SONNET, head_tokens=4000)
    calls = app.fan_out(sorted(daily(6) + daily(19)), (70_000, 110_000), width=20)
    traffic = serve(faults.concurrent(calls))
    yield from log_with_a_few_bodies("claude/eval-runner-streams", traffic, ["claude stream"])


def invoice_extraction(serve):
    """A long fixed prompt, and caching was never turned on."""
    app = Application("invoice-extraction", BEDROCK_OPUS, head_tokens=32_000)
    calls = faults.not_enabled(app.batch(bursts(app, daily(7), 42, (10, 60)), (900, 4000)))
    apis = ("converse", "converse-stream", "invoke")
    yield from log_with_a_few_bodies("bedrock/invoice-extraction", serve(calls), apis)


def ticket_triage(serve):
    """Healthy, and logged by Bedrock as counts only."""
    app = Application("ticket-triage", BEDROCK_SONNET, head_tokens=41_000)
    traffic = serve(app.batch(bursts(app, daily(8), 25, (10, 50))))
    folder = f"bedrock/AWSLogs/{logs.ACCOUNT}/BedrockModelInvocationLogs/{logs.REGION}"
    for day, part in grouped(traffic, day_of):
        path = f"{folder}/{day.replace('-', '/')}/08/{day.replace('-', '')}T083000000Z_0.json.gz"
        yield path, json_lines(map(logs.bedrock_invocation, part))


def faq_bot(serve):
    """Its log has no cache fields."""
    app = Application("faq-bot", SONNET, head_tokens=22_000)
    traffic = serve(faults.not_enabled(app.batch(bursts(app, daily(12), 20, (20, 280)))))
    yield "home-made/faq-bot.jsonl", json_lines(map(logs.without_cache_fields, traffic))


def release_notes(serve):
    """One small call a day: nothing that it could change would matter."""
    app = Application("release-notes", SONNET, head_tokens=1500)
    yield "claude/release-notes.jsonl", application_log(serve, app.batch(daily(17)))


def model_trial(serve):
    """A model that no price list has."""
    app = Application("model-trial", GPT_4_1._replace(name="example-large-1"))
    calls = app.batch(bursts(app, daily(15), 4, (10, 60)))
    yield "openai/model-trial.jsonl", application_log(serve, calls, "chat stream")


def other_formats(serve):
    """Small healthy workloads, in the formats that the stories above leave out."""
    app = Application("sales-assistant", TERRA, head_tokens=12_000)
    calls = app.chat(daily(10), (10, 18))
    yield "openai/sales-assistant.jsonl.gz", application_log(serve, calls, "responses stream")

    app = Application("code-review", TERRA, head_tokens=11_000)
    traffic = serve(app.agent(daily(11), (12, 20), result=(1000, 6000)))
    for session, part in grouped(traffic, lambda call: call.session):
        folder = day_of(part[0].call).replace("-", "/")
        path = f"codex/sessions/{folder}/rollout-{session}.jsonl.gz"
        yield path, json_lines(logs.codex_rollout(part))

    app = Application("research-agent", OPUS, head_tokens=9000)
    traffic = serve(app.agent(daily(13), result=(1000, 8000)))
    exports = (logs.otlp_export(part) for _, part in grouped(traffic, day_of))
    yield "otel/research-agent.jsonl.gz", json_lines(exports)

    app = Application("wiki-search", SONNET, head_tokens=14_000)
    yield "litellm/spend-logs.csv", logs.litellm_spend_csv(serve(app.chat(daily(14), (6, 10))))


def unlabelled(serve):
    """Responses and batch results, bare as the providers deliver them, so with no workload."""
    app = Application("tagging", GPT_4_1, head_tokens=8000)
    traffic = serve(app.batch(bursts(app, daily(3), 5, (5, 20))))
    yield "openai/batch-output.jsonl", json_lines(map(logs.openai_batch_output, traffic))

    app = Application("summaries", TERRA, head_tokens=8000)
    traffic = serve(app.chat(daily(16), (4, 6)))
    yield "openai/bare-responses.jsonl", json_lines(map(responses.openai_response, traffic))

    app = Application("backfill", SONNET, head_tokens=8000)
    traffic = serve(app.batch(app.arrivals(60, (5, 20))))
    yield "claude/batch-results.jsonl", json_lines(map(logs.claude_batch_result, traffic))


def unlogged(serve):
    """Anthropic bills this job, and nobody logs it."""
    app = Application("nightly-export", OPUS, head_tokens=30_000)
    serve(app.batch(bursts(app, daily(2), 30, (10, 60)), (15_000, 30_000)))
    return ()


def invoices(traffic):
    """Anthropic's usage and cost reports of all but its batch jobs, at a discount."""
    sums = defaultdict(lambda: defaultdict(lambda: (0, 0)))
    for served in traffic:
        call = served.call
        if call.model.provider != "anthropic" or call.workload in BATCH_JOBS:
            continue
        day = sums[day_of(call), call.model.name]
        for name, (tokens, price) in billed_classes(served).items():
            usd = tokens * price * (1 - DISCOUNT) / 1e6
            day[name] = (day[name][0] + tokens, day[name][1] + usd)
    for name, report in (("usage", anthropic_usage), ("cost", anthropic_cost)):
        yield f"invoices/anthropic-{name}.json", json_lines([report(dict(sorted(sums.items())))])


def billed_classes(served):
    """Return the tokens of each class, with their price per million."""
    model = served.call.model
    writes = {
        f"write_{TTL_NAMES[ttl]}": (tokens, model.input_price * WRITE_FACTORS[ttl])
        for ttl, tokens in served.writes.items()
    }
    return writes | {
        "uncached": (served.uncached, model.input_price),
        "read": (served.read, model.read_price),
        "output": (served.call.output_tokens, model.output_price),
    }


def audit_examples():
    """Two requests that differ by the time in the system prompt and by the order of the tools."""
    app = Application("help-desk", head_tokens=1600, tools=3)
    calls = faults.tool_order(faults.timestamp(app.batch(app.arrivals(2, (40, 50)), (15, 25))))
    for number, call in enumerate(calls, start=1):
        yield f"request-{number}.json", json.dumps(claude_body(call), indent=2) + "\n"


STORIES = (
    coding_agent,
    catalog_sync,
    support_chat,
    price_watch,
    contract_review,
    eval_runner,
    invoice_extraction,
    ticket_triage,
    faq_bot,
    release_notes,
    model_trial,
    other_formats,
    unlabelled,
    unlogged,
)


def generate():
    """Return each file's content before compression, by path, and every call that was served."""
    traffic = []

    def serve(calls):
        served = simulate(replace(call, team=TEAM_OF.get(call.workload)) for call in calls)
        traffic.extend(served)
        return served

    written = [file for story in STORIES for file in story(serve)]
    folders = {"sample_logs": [*written, *invoices(traffic)], "docs/examples": audit_examples()}
    files = {
        ROOT / folder / name: content.encode()
        for folder, contents in folders.items()
        for name, content in contents
    }
    return files, traffic


def compress(path, content):
    if path.suffix == ".gz":
        return gzip.compress(content, mtime=0)
    # Request bodies repeat further apart than gzip looks back.
    return zstd.compress(content, level=12) if path.suffix == ".zst" else content


if __name__ == "__main__":
    for path, content in generate()[0].items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(compress(path, content))
