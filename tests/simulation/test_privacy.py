"""Nothing that the product keeps or sends holds a word from a prompt."""

import email
import email.policy
import json
import sys

import pyarrow.parquet as pq

from tests.simulation import faults, logs
from tests.simulation.bodies import MARKER_WORD, claude_body
from tests.simulation.cache import simulate
from tests.simulation.calls import BEDROCK_SONNET, GPT_4_1, SONNET, TERRA
from tests.simulation.traffic import Application


def traffic(workload, model):
    app = Application(workload, model, head_tokens=2000)
    return simulate(faults.timestamp(app.agent(app.arrivals(3, (60, 90)), turns=(4, 4))))


def records():
    models = {"claude": SONNET, "converse": BEDROCK_SONNET, "chat": GPT_4_1, "responses": TERRA}
    for workload, model in models.items():
        yield from (logs.wrapped(served, "bodies") for served in traffic(workload, model))
    for served in traffic("invocations", BEDROCK_SONNET):
        yield logs.bedrock_invocation(served, "bodies")
    for served in traffic("gateway", SONNET):
        yield logs.litellm_payload(served) | {"messages": claude_body(served.call)["messages"]}


def decoded(path):
    """Return a file's text, with the encodings undone that could hide a word from a search."""
    if path.suffix == ".parquet":
        return repr(pq.read_table(path).to_pylist()) + repr(pq.read_metadata(path).metadata)
    if path.suffix == ".eml":
        message = email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
        return repr([(part.items(), part.get_payload(decode=True)) for part in message.walk()])
    return path.read_bytes().decode(errors="replace")


def test_a_word_in_every_prompt_is_in_no_store_or_report(cli, write_log, tmp_path, monkeypatch):
    # The e-mail's pictures need a browser, and cannot be searched for a word.
    monkeypatch.setitem(sys.modules, "kaleido", None)
    whole = list(records())
    assert all(MARKER_WORD in json.dumps(record) for record in whole)
    log = write_log(whole, "logs/log.jsonl")
    negative = whole[0] | {"response": whole[0]["response"] | {"usage": {"input_tokens": -1}}}
    bad_lines = [json.dumps(whole[0])[:3000], json.dumps(negative), f'{{"note": "{MARKER_WORD}"}}']
    log.write_text("\n".join([*bad_lines, log.read_text()]))

    results = [
        cli("ingest", "logs", "--store", "kept/store", status=3),
        cli("report", "--store", "kept/store", "--out", "kept/reports", "--eml", "kept/digest.eml"),
        cli("query", "from rejects", "--store", "kept/store", "--format", "json"),
        cli("query", "from misses", "--store", "kept/store", "--format", "json"),
    ]

    assert len(json.loads(results[2].stdout)) >= 2
    assert "timestamp" in {row["detail"] for row in json.loads(results[3].stdout)}
    kept = [path for path in (tmp_path / "kept").rglob("*") if path.is_file()]
    assert {".parquet", ".html", ".eml"} <= {path.suffix for path in kept}
    assert [path for path in kept if MARKER_WORD in decoded(path).lower()] == []
    assert not any(MARKER_WORD in result.output for result in results)
