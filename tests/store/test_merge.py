"""The rules by which copies of a call become one row."""

import random

import duckdb
import pyarrow as pa
import pytest

from cachetally.schema import RESTATED, Request, arrow_schema
from cachetally.store.merge import MARKS, merge_copies


@pytest.fixture(scope="module")
def merge():
    connection = duckdb.connect(config={"threads": 1})

    def merged(*rows):
        defaults = {"request_id": "a", "source": "log", "line": 1} | dict.fromkeys(MARKS, False)
        rows = [defaults | row for row in rows]
        schema = [*arrow_schema(Request), *(pa.field(name, pa.bool_()) for name in MARKS)]
        used = pa.schema(column for column in schema if any(column.name in row for row in rows))
        table = merge_copies(connection, pa.Table.from_pylist(rows, used))
        return table.sort_by("request_id").to_pylist()

    return merged


def counts(uncached, read, write, **more):
    return {
        "prompt_tokens": uncached + (read or 0) + (write or 0),
        "uncached_tokens": uncached,
        "cache_read_tokens": read,
        "cache_write_tokens": write,
        **more,
    }


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"output_tokens": 2}, {"output_tokens": 75}, {"output_tokens": 75}),
        ({"output_tokens": None}, {"output_tokens": 0}, {"output_tokens": 0}),
        ({"user": "ada", "team": None}, {"team": "ops"}, {"user": "ada", "team": "ops"}),
        # A stream's end beats its start, whose input a compaction may have taken over.
        (
            counts(9000, 0, 0, flag=None),
            counts(700, 0, 0, flag=RESTATED),
            counts(700, 0, 0, flag=RESTATED),
        ),
        # A tokenizer's higher estimate does not beat the provider's counts.
        (counts(1200, None, None), counts(100, 800, 100), counts(100, 800, 100)),
        (counts(0, 0, 0), counts(500, None, None), counts(500, None, None)),
        (
            counts(5, 0, 70),
            counts(5, 0, 70, write_5m_tokens=0, write_1h_tokens=70),
            {"write_5m_tokens": 0, "write_1h_tokens": 70},
        ),
        (
            counts(50, 90, 0, doubtful_tokens=90, flag="odd"),
            counts(5, 45, 0),
            counts(5, 45, 0, doubtful_tokens=None, flag=None),
        ),
        (
            {"layer": "trace", "workload": "a", "team": "ops"},
            {"layer": "gateway", "workload": "b"},
            {"workload": "b", "team": "ops"},
        ),
        ({"preceded_by": ""}, {"preceded_by": "person"}, {"preceded_by": "person"}),
        ({"markers_sent": None}, {"markers_sent": 0}, {"markers_sent": 0}),
        ({"gateway": "litellm"}, {"upstream": "x"}, {"gateway": "litellm", "upstream": "x"}),
        (counts(5, 9, 0, flag="cut"), counts(5, 9, 0), {"flag": None}),
        (
            {"session_id": "z", "workload": "z", "line": 9},
            {"session_id": "a", "agent_id": "side", "workload": "a", "is_replay": True},
            {"session_id": "z", "agent_id": None, "workload": "z", "is_replay": None, "line": 9},
        ),
        (
            {"session_id": "s", "agent_id": None},
            {"session_id": None, "agent_id": "x"},
            {"session_id": "s", "agent_id": None},
        ),
        (
            {"provider": "anthropic", "model": "a", "layer": "application"},
            {"provider": "bedrock", "model": "b", "layer": "provider"},
            {"provider": "bedrock", "model": "b"},
        ),
        (
            {"source": "a"},
            {"source": "b", "line": 4, "prompt": {"block_hashes": [7], "block_tokens": [3]}},
            {"source": "b", "line": 4},
        ),
    ],
)
def test_rule(merge, first, second, expected):
    for copies in (first, second), (second, first):
        [row] = merge(*copies)
        assert {name: row[name] for name in expected} == expected


def test_a_stored_row_moves_to_the_new_name_of_its_log(merge):
    copies = {"source": "app.log", "is_stored": True, "user": "ada"}, {"source": "app.log.1"}
    assert merge(*copies)[0]["source"] == "app.log"
    [row] = merge(copies[0] | {"is_outdated": True}, copies[1])
    assert (row["source"], row["user"]) == ("app.log.1", "ada")


@pytest.mark.parametrize(
    ("copies", "is_combined"),
    [
        ([{"output_tokens": 2}, {"output_tokens": 75}], None),
        ([{"output_tokens": 75}, {"source": "other", "output_tokens": 2}], None),
        ([{"output_tokens": 2}, {"source": "other", "output_tokens": 75}], True),
        ([{"output_tokens": 75}, {"source": "other", "team": "ops"}], True),
    ],
)
def test_a_row_is_combined_if_it_says_more_than_its_own_log(merge, copies, is_combined):
    [row] = merge(*copies)
    assert (row["source"], row["is_combined"]) == ("log", is_combined)


def random_copy(rng, request_id, line):
    def maybe(*values):
        return rng.choice([None, *values])

    write = maybe(0, 70)
    return {
        "request_id": request_id,
        "source": rng.choice("xy"),
        "line": line,
        "started_at": maybe(1, 2, 3),
        **counts(rng.choice([0, 5, 75]), maybe(0, 900), write, write_1h_tokens=maybe(write)),
        "output_tokens": maybe(1, 60),
        "flag": maybe("odd", RESTATED),
        "is_replay": maybe(True, False),
        "is_after_compaction": maybe(True, False),
        "prompt": maybe({"block_hashes": [line], "block_tokens": [5]}),
        "prefix_tokens": maybe(3, 4),
        "layer": maybe("gateway", "provider", "agent"),
        **{
            name: maybe("p", "q")
            for name in ("model", "provider", "session_id", "agent_id", "workload", "prefix_id")
        },
    }


def test_neither_order_nor_grouping_nor_repetition_matters(merge):
    rng = random.Random(4)
    copies = [random_copy(rng, f"call-{rng.randrange(300)}", line) for line in range(1500)]
    at_once = merge(*copies)

    rng.shuffle(copies)
    by_night = []
    for night in copies[:400], copies[400:1100], copies[900:]:
        by_night = merge(*[row | {"is_stored": True} for row in by_night], *night)

    # A log's copies that come on separate nights cannot be told to say all that the row does.
    for row in *by_night, *at_once:
        del row["is_combined"]
    assert by_night == at_once
    assert len(at_once) == len({copy["request_id"] for copy in copies})
    for row in at_once:
        parts = row["uncached_tokens"], row["cache_read_tokens"], row["cache_write_tokens"]
        assert row["prompt_tokens"] == sum(part or 0 for part in parts)
