"""Random traffic over several days: the SQL must agree with the simulator, request by request."""

from dataclasses import replace
from itertools import groupby
from random import Random

import pytest

from tests.simulation import faults
from tests.simulation.bodies import BYTES_PER_TOKEN
from tests.simulation.cache import prefix_keys, simulate
from tests.simulation.calls import BEDROCK_OPUS, DAY, FIVE_MINUTES, HOUR, OPUS, SONNET, TERRA
from tests.simulation.logs import wrapped
from tests.simulation.policies import with_ttl
from tests.simulation.product import ingest_records, read_views
from tests.simulation.traffic import START, Application

SEED = 1
VIEWS = ("reuse", "gaps", "ttl_coverage", "misses")
FOLLOWED_SECONDS = 7 * DAY
# The simulator counts no tokens for the JSON around a tool's description.
JSON_TOKENS = 100
SESSION_FAULTS = (
    faults.history_edited,
    faults.system_edited,
    faults.beyond_lookback,
)
ANY_FAULTS = (faults.rerouted, faults.tool_order, faults.timestamp, faults.marked_after_question)


def random_calls(workload, detail):
    """Return bursts around three midnights, the last of them more than a week after the others."""
    random = Random(f"{workload} {SEED}")
    model = random.choice([SONNET, OPUS, BEDROCK_OPUS, TERRA])
    app = Application(workload, model, head_tokens=random.randint(1200, 2500), tools=2, seed=SEED)
    starts = [
        START + day * DAY + random.uniform(-1, 0.5) * random.choice([2, 300, HOUR])
        for day in (1, 2, 10)
        for _ in range(3)
    ]
    breaks = (0.25, (200, random.choice([600, 5000])))
    shapes = {
        "batch": lambda: app.batch([at for s in starts for at in app.arrivals(5, (0.1, 500), s)]),
        "chat": lambda: app.chat(starts, (2, 6), breaks=breaks),
        "agent": lambda: app.agent(starts, (2, 6), breaks, result=(100, 500)),
        "documents": lambda: app.documents(starts, (500, 2000), pause=(0.1, 500)),
    }
    # Ids show all of a fixed prefix, and only part of the other shapes.
    shape = random.choice(list(shapes)) if detail == "bodies" else "batch"
    calls = shapes[shape]()
    if detail == "bodies":
        plantable = ANY_FAULTS + (SESSION_FAULTS if calls[0].session else ())
    else:
        plantable = (faults.rerouted,)
    if calls[0].session and model.mechanism == "marked":
        plantable += (faults.settings_changed,)
    for plant in plantable:
        if random.random() < 0.2:
            calls = plant(calls)
    if model.mechanism == "marked":
        calls = with_ttl(calls, *random.choice([(FIVE_MINUTES,), (HOUR,), (FIVE_MINUTES, HOUR)]))
    return calls


def repeated_parts(calls):
    """Return, by call id, each (previous call's id, gap, tokens), in the order of the prompt."""
    last_senders, found = {}, {}
    for call in sorted(calls, key=lambda call: call.at):
        keys = prefix_keys(replace(call, deployment=None))[1:]
        senders = [last_senders.get(key) for key in keys]
        found[call.id] = [
            (sender.id, round(call.at - sender.at, 3), sum(block.tokens for _, block in run))
            for sender, run in groupby(zip(senders, call.blocks, strict=True), lambda pair: pair[0])
            if sender and call.at - sender.at <= FOLLOWED_SECONDS
        ]
        last_senders |= dict.fromkeys(keys, call)
    return found


@pytest.fixture(scope="module")
def traffic():
    return {
        workload: simulate(random_calls(workload, detail))
        for detail, number in (("bodies", 30), ("ids", 6))
        for workload in (f"random-{index}.{detail}" for index in range(number))
    }


@pytest.fixture(scope="module")
def records(traffic):
    return [
        wrapped(served, workload.split(".")[1]) | {"account": workload}
        for workload, each in traffic.items()
        for served in each
    ]


@pytest.fixture(scope="module")
def views(records, tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    ingest_records(folder, records)
    return read_views(folder, *VIEWS)


def is_estimate_of(tokens, truth):
    """A size that no count states comes from byte shares, and bytes per token vary by block."""
    least, most = BYTES_PER_TOKEN
    return truth * least / most <= tokens <= truth * most / least + JSON_TOKENS


def opening_blocks(call, tokens):
    return next(call.blocks[:n] for n in range(len(call.blocks) + 1) if call.tokens_in(n) == tokens)


def test_predicted_reads_are_the_simulators(traffic, views):
    wrong = {}
    for workload, each in traffic.items():
        predicted = {
            row["request_id"]: row["predicted_read_tokens"] for row in views["reuse"][workload]
        }
        stated = {opening_blocks(served.call, served.read + served.written) for served in each}
        for served in each:
            tokens = predicted[served.call.id]
            is_stated = served.read == 0 or opening_blocks(served.call, served.read) in stated
            if not (tokens == served.read if is_stated else is_estimate_of(tokens, served.read)):
                wrong[served.call.id] = f"predicted {tokens}, read {served.read}"
    assert wrong == {}


def test_gaps_lead_to_the_last_request_that_sent_each_part(traffic, views):
    wrong = {}
    for workload, each in traffic.items():
        for call_id, truth in repeated_parts([served.call for served in each]).items():
            rows = [row for row in views["gaps"][workload] if row["request_id"] == call_id]
            rows.sort(key=lambda row: row["end_tokens"])
            found = [(row["previous_request_id"], round(row["gap_seconds"], 3)) for row in rows]
            sizes = sum(row["tokens"] for row in rows), sum(tokens for *_, tokens in truth)
            if found != [part[:2] for part in truth] or not is_estimate_of(*sizes):
                wrong[call_id] = (found, sizes, truth)
    assert wrong == {}


def coverage(each, ttl):
    """Return the three shares of `ttl_coverage`, from their definitions."""
    found = repeated_parts([served.call for served in each])
    repeats = [truth for truth in found.values() if truth]
    cacheable = {served.call.id: served.read + served.written for served in each}
    warm = {
        call_id: sum(tokens for _, gap, tokens in truth if gap <= ttl)
        for call_id, truth in found.items()
    }
    covered = [all(gap <= ttl for _, gap, tokens in truth if tokens >= 128) for truth in repeats]
    return {
        "request_share": sum(covered) / len(repeats),
        "token_share": sum(warm.values())
        / sum(tokens for truth in repeats for *_, tokens in truth),
        "expected_hit_rate": sum(min(warm[each], cacheable[each]) for each in warm)
        / sum(cacheable.values()),
    }


def test_coverage_is_the_simulators(traffic, views):
    wrong = {}
    for workload, each in traffic.items():
        assert len(views["ttl_coverage"][workload]) == 5
        for row in views["ttl_coverage"][workload]:
            # Only bodies leave sizes to be estimated.
            tolerance = 0.05 if workload.endswith("bodies") else 1e-9
            for name, truth in coverage(each, row["ttl_seconds"]).items():
                if row[name] != pytest.approx(truth, abs=tolerance):
                    wrong[workload, row["ttl_seconds"], name] = (row[name], truth)
    assert wrong == {}


def test_days_delivered_late_end_in_the_same_views(records, views, tmp_path):
    def comparable(rows_by_workload):
        rows = (row for rows in rows_by_workload.values() for row in rows)
        return sorted(
            repr([round(value, 9) if isinstance(value, float) else value for value in row.values()])
            for row in rows
        )

    # The views are read after each delivery, so the late days find their successors derived.
    deliveries = [("12-02", "12-04", "12-12"), ("12-03", "12-11")]
    for number, days in enumerate(deliveries):
        part = [record for record in records if record["timestamp"][5:10] in days]
        assert part
        ingest_records(tmp_path, part, f"delivery-{number}")
        late = read_views(tmp_path, *(VIEWS if days is deliveries[-1] else ["gaps"]))

    for view in VIEWS:
        assert comparable(late[view]) == comparable(views[view]), view
