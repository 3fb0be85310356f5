"""One rule of identity, whatever the split, the file or the night."""

import gzip
import os
import random
from collections import defaultdict
from datetime import timedelta
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pytest

from cachetally.config import Config
from cachetally.jobs import reading
from cachetally.store import Store, identity, requests
from cachetally.store.engine import open_duckdb
from cachetally.store.staging import stage, stage_requests
from cachetally.store.writer import writing
from tests.store.logs import START, append, call, calls, lines, snapshot, stored

HEADER = "timestamp,model,input_tokens,output_tokens\n"


def column(name, location=".cachetally"):
    return sorted(row[name] for row in stored(location))


def table(*outputs, first=0, is_timed=True):
    """A CSV with no ids, one call a minute."""
    rows = (
        f"{f'2026-03-01T10:{n:02d}:00Z' * is_timed},claude-sonnet-5,{100 + n},{output}\n"
        for n, output in enumerate(outputs, first)
    )
    return HEADER + "".join(rows)


class TestShortIds:
    def test_ids_that_come_round_again_name_other_calls(self, cli, logs, monkeypatch):
        monkeypatch.setattr(reading, "TASK_BYTES", 20_000)
        content = lines(call(n, n / 3600, id=f"req-{n % 50}", read=n) for n in range(600))
        (logs / "a.jsonl").write_bytes(content)
        cli("ingest", logs)
        cli("ingest", "-", "--store", "piped", stdin=content)
        assert column("cache_read_tokens") == list(range(600))
        assert column("request_id") == column("request_id", "piped")

    def test_one_id_on_three_days_is_three_calls(self, cli, logs):
        for night in range(3):
            (logs / f"{night}.jsonl").write_bytes(lines([call(0, 72 * night, id="req-1")]))
            assert "1 new request," in cli("ingest", logs).stdout
        assert [name[:17] for name in column("request_id")] == [
            f"req-1~at-2026030{n}" for n in "147"
        ]
        assert "0 new requests" in cli("ingest", logs, "--reread").stdout

    def test_a_night_leaves_distant_uses_of_a_reused_id_shut(self, cli, logs):
        for night in range(3):
            (logs / f"{night}.jsonl").write_bytes(lines([call(0, 72 * night, id="req-1")]))
            cli("ingest", logs)
        Path(".cachetally", *snapshot().days["2026-03-01"].files).unlink()
        (logs / "3.jsonl").write_bytes(lines([call(0, 400, id="req-1")]))
        assert "1 new request," in cli("ingest", logs).stdout

    @pytest.mark.parametrize(
        ("copy", "count"),
        [
            (call(0, 5), 1),
            (call(0, 5.01, output=2), 1),
            (call(0, None), 1),
            (call(0, 5.01, usage={"input_tokens": 1000, "output_tokens": 50}), 1),
            (call(0, 5.01, read=1800), 2),
            (call(0, None, read=1800), 2),
            (call(0, 6), 2),
            (call(0, 5, read=1800), 2),
            (call(0, 5, output=70), 1),
            (call(0, 5.01, output=70), 2),
            (call(0, 5.01, workload="chat"), 1),
            (call(0, 5, model="claude-haiku-4-5"), 2),
        ],
    )
    def test_copies_agree_on_what_both_say_and_are_close_in_time(self, cli, logs, copy, count):
        for name, record in ("a", call(0, 5)), ("b", copy):
            (logs / name).write_bytes(lines([record | {"id": "req-1"}]))
            cli("ingest", logs)
        assert len(stored()) == count
        assert (column("request_id") == ["req-1"]) == (count == 1)

    @pytest.mark.parametrize("outputs", [(1,), (1, 2, 3), (4, 4, 15), (14,)])
    def test_calls_with_equal_prompts_and_tiny_answers_stay_apart(self, cli, write_log, outputs):
        records = [
            call(0, n / 360, id=f"req-{n % 4}", output=outputs[n % len(outputs)]) for n in range(70)
        ]
        cli("ingest", write_log(records))
        assert len(stored()) == 70

    def test_an_applications_request_id_may_name_several_calls(self, cli, logs):
        shared = "0b5f2a3c-1d4e-4f60-8a7b-9c0d1e2f3a4b"
        for night, reads in enumerate([[0, 1], [1, 2]]):
            records = [call(0, n / 180, id=None, request_id=shared, read=n) for n in reads]
            (logs / f"{night}.jsonl").write_bytes(lines(records))
            cli("ingest", logs)
        assert column("cache_read_tokens") == [0, 1, 2]


class TestMappings:
    RECORDS = tuple(call(0, n, id=None, who=f"agent-{n}", key=f"key-{n}") for n in range(3))

    def test_mapping_a_label_adds_no_calls(self, cli, logs):
        (logs / "app.log").write_bytes(lines(self.RECORDS))
        cli("ingest", logs)
        cli("ingest", logs, "--map", "agent_id=who")
        assert column("agent_id") == ["agent-0", "agent-1", "agent-2"]

    @pytest.mark.parametrize("mapping", ["agent_id=key", "request_id=key"])
    def test_a_mapping_changed_after_rotation_replaces_the_old_reading(self, cli, logs, mapping):
        (logs / "app.log").write_bytes(lines(self.RECORDS))
        cli("ingest", logs, "--map", "agent_id=who")
        (logs / "app.log").rename(logs / "app.log.1")
        cli("ingest", logs, "--map", mapping)
        cli("ingest", logs, "--map", mapping, "--store", "clean")
        assert column(mapping.partition("=")[0]) == ["key-0", "key-1", "key-2"]
        assert stored() == stored("clean")


class TestEditions:
    @pytest.mark.parametrize("is_timed", [True, False])
    @pytest.mark.parametrize("name_tonight", ["usage.csv", "usage.csv.1"])
    def test_a_row_cut_in_its_last_cell_gives_way_to_the_whole(
        self, cli, logs, name_tonight, is_timed
    ):
        whole = table(150, 250, 350, 450, is_timed=is_timed)
        (logs / "usage.csv").write_text(whole[: whole.index("350") + 2])
        cli("ingest", logs)
        (logs / "usage.csv").unlink()
        (logs / name_tonight).write_text(whole)
        assert "1 new request," in cli("ingest", logs).stdout
        assert column("output_tokens") == [150, 250, 350, 450]

    def test_so_does_a_row_cut_in_its_id(self, cli, logs):
        rows = (f"claude-sonnet-5,10,5,{n}-of-the-synthetic-requests\n" for n in range(3))
        whole = "model,input_tokens,output_tokens,request_id\n" + "".join(rows)
        for content in whole[:-4], whole:
            (logs / "usage.csv").write_text(content)
            cli("ingest", logs)
        assert column("request_id") == [f"{n}-of-the-synthetic-requests" for n in range(3)]

    @pytest.mark.parametrize("short_id", [None, "req-{}", "msg_01synthetic{:012d}"])
    def test_corrected_values_replace_the_old(self, cli, logs, short_id):
        for read, output, team in (900, 50, "a"), (400, 20, "b"):
            fields = {"read": read, "output": output, "team": team}
            records = [call(n, n, id=short_id and short_id.format(n), **fields) for n in range(3)]
            (logs / "export.jsonl").write_bytes(lines(records))
            cli("ingest", logs)
        values = [(r["cache_read_tokens"], r["output_tokens"], r["team"]) for r in stored()]
        assert values == [(400, 20, "b")] * 3

    @pytest.mark.parametrize("name", [None, "req-{}", "req", "msg_01synthetic{:012d}"])
    @pytest.mark.parametrize("hours", [-8, 0.05, 5.5])
    def test_so_do_times_that_have_all_moved_alike(self, cli, logs, name, hours):
        for shift in 0, hours:
            records = [
                call(n, 24 + n + shift, id=name and name.format(n), output=n) for n in range(5)
            ]
            (logs / "export.jsonl").write_bytes(lines(records))
            cli("ingest", logs)
        first = START.replace(tzinfo=None) + timedelta(hours=24 + hours)
        assert column("started_at") == [first + timedelta(hours=n) for n in range(5)]

    @pytest.mark.parametrize(
        ("outputs", "shifts"),
        [([50] * 5, [6] * 5), (range(5), [24] * 5), (range(5), [6, 6.1, 6.2, 6.3, 6.4])],
        ids=["of one size", "a day later", "at other intervals"],
    )
    def test_a_job_that_runs_again_is_no_shifted_export(self, cli, logs, outputs, shifts):
        for later in [0] * 5, shifts:
            records = [call(n, n + later[n], id=f"req-{n}", output=outputs[n]) for n in range(5)]
            (logs / "job.jsonl").write_bytes(lines(records))
            cli("ingest", logs)
        assert len(stored()) == 10

    @pytest.mark.parametrize("order", [1, -1])
    def test_a_tiny_log_under_an_old_name_takes_nothing_away(self, cli, logs, order):
        for record in [call(1, output=75), call(1, 0.002, output=1, team="ops")][::order]:
            (logs / "app.log").write_bytes(lines([record]))
            cli("ingest", logs)
        assert [(row["output_tokens"], row["team"]) for row in stored()] == [(75, "ops")]

    def test_so_do_those_of_calls_with_short_ids_and_one_time(self, cli, logs):
        for read in 900, 400:
            (logs / "export.jsonl").write_bytes(
                lines(call(0, id=f"r{n}", read=read) for n in "abc")
            )
            cli("ingest", logs)
        assert column("cache_read_tokens") == [400] * 3

    def test_an_export_of_the_last_days_corrects_some_calls_and_keeps_the_older(self, cli, logs):
        for content in table(10, 11, 12, 13, 14), table(12, 3, 14, 15, 16, first=2):
            (logs / "usage.csv").write_text(content)
            cli("ingest", logs)
        assert column("output_tokens") == [3, 10, 11, 12, 14, 15, 16]

    @pytest.mark.parametrize("is_timed", [True, False])
    def test_another_log_under_the_same_name_replaces_nothing(self, cli, logs, is_timed):
        """The second begins in the minute in which the first ended, and grows past its length."""
        for outputs, first in (range(6), 0), (range(6, 9), 5), (range(6, 14), 5):
            (logs / "usage.csv").write_text(table(*outputs, first=first, is_timed=is_timed))
            cli("ingest", logs)
        assert column("output_tokens") == list(range(14))

    def test_nor_does_another_workloads_export_with_the_same_times(self, cli, logs):
        for workload, read in ("chat", 900), ("sync", 400):
            records = [call(n, n, id=None, workload=workload, read=read) for n in range(3)]
            (logs / "export.jsonl").write_bytes(lines(records))
            cli("ingest", logs)
        assert column("workload") == ["chat"] * 3 + ["sync"] * 3

    def test_calls_with_ids_of_their_own_are_never_taken_for_each_other(self, cli, logs):
        for numbers in (1, 2, 3), (1, 2, 4):
            (logs / "a.jsonl").write_bytes(lines(map(call, numbers)))
            cli("ingest", logs)
        assert len(stored()) == 4

    def test_a_log_that_grows_keeps_what_another_log_added(self, cli, logs):
        (logs / "a.jsonl").write_bytes(lines([call(1, output=2)]))
        (logs / "b.jsonl").write_bytes(lines([call(1, output=75, team="ops")]))
        cli("ingest", logs)
        append(logs / "a.jsonl", lines(calls(2, 3)))
        cli("ingest", logs)
        assert (stored()[0]["output_tokens"], stored()[0]["team"]) == (75, "ops")


@pytest.mark.parametrize("order", ["abc", "cba", "bac", "acb"])
def test_a_rollup_is_left_out_whichever_night_brings_it_and_the_span_between(tmp_path, order):
    # The span, its parent and the id of its call. 4 is the call in 1, as a second tracer saw it.
    nights = {
        "a": [(1, 4, "inner"), (4, 2, "inner"), (9, None, "alone")],
        "b": [(2, 3, None)],
        "c": [(3, None, "rollup")],
    }
    store = Store(tmp_path, Config())
    for spans in map(nights.get, order):
        ids = sorted({name for *_, name in spans if name})
        rows = pa.table({"request_id": ids, "source": ids, "line": [1] * len(ids)})
        edges = pa.table(list(zip(*spans, strict=True)), schema=identity.SPANS)
        with writing(store) as writer, open_duckdb(Config()) as connection:
            update = requests.RequestUpdate(connection, store, store.snapshot(), writer.staging)
            chunks = [stage_requests(rows, writer.staging)] if ids else []
            after = update.add(chunks, [stage(edges, writer.staging)], lambda _: [])
            writer.commit(lambda _, after=after: after)
    assert column("request_id", tmp_path) == ["alone", "inner"]


def random_calls(rng, app):
    """Return calls with a provider's id, a reused one or none, and some partial copies."""
    records = []
    for number in range(rng.choice([4, 8, 16, 40])):
        name = 100 * app + number
        hours = rng.choice([None, *[number * 1.5] * 9])
        kind = rng.choice([{}, {"id": f"req-{app}-{number % 4}"}, {"id": None}])
        whole = call(name, hours, read=1000 + name, output=100 + name, **kind)
        copies = [whole] * rng.choice([1, 1, 2] if "id" in whole else [1])
        if "id" in whole and rng.random() < 0.4:
            later = None if hours is None else rng.choice([None, hours, hours + 0.002])
            copies.append(call(name, later, read=1000 + name, output=1, team="ops", **kind))
        records += copies
    return records


def rotate(rng, live, night):
    match rng.choice(["grow", "grow", "rename", "compress", "copy", "delete", "delete"]):
        case "rename":
            live.rename(f"{live}.{night}")
        case "compress":
            Path(f"{live}.{night}.gz").write_bytes(gzip.compress(live.read_bytes()))
            live.unlink()
        case "copy":
            Path(f"{live}.{night}").write_bytes(live.read_bytes())
        case "delete":
            live.unlink()


def without_places(location):
    places = ("source", "line", "is_combined")
    return [{k: v for k, v in row.items() if k not in places} for row in stored(location)]


@pytest.mark.parametrize("seed", range(int(os.environ.get("CACHETALLY_SEEDS", "1"))))
def test_the_store_is_the_same_however_logs_are_split_rotated_or_ordered(
    cli, logs, monkeypatch, seed
):
    """Each of many applications cuts its records into nights, and rotates two logs, at random."""
    rng, nights = random.Random(seed), 8
    apps = [random_calls(rng, app) for app in range(150)]
    cli("ingest", "-", "--store", "at-once", stdin=lines(chain(*apps)))
    outputs = {record["usage"]["output_tokens"] for record in chain(*apps)}
    assert column("output_tokens", "at-once") == sorted(outputs - {1})

    monkeypatch.setattr(requests, "SMALL_FILE_ROWS", 100)
    parts = defaultdict(list)
    for app, records in enumerate(apps):
        for record in rng.sample(records, len(records)):
            parts[rng.randrange(nights), app].append(record)
    for night in range(nights):
        for app in range(len(apps)):
            live = logs / f"{app}{rng.choice('ab')}.log"
            if live.exists():
                rotate(rng, live, night)
            append(live, lines(parts[night, app]))
        cli("ingest", logs)
    assert without_places(".cachetally") == without_places("at-once")
