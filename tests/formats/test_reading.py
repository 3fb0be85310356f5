"""What holds for every format: order, splitting and damage change nothing unseen."""

import random

import duckdb
import msgspec
import pyarrow as pa
import pytest

from cachetally.config import Config
from cachetally.ingest.bodies import body_at
from cachetally.ingest.read import Piece, read_pieces, split
from cachetally.schema import Request, arrow_schema
from cachetally.store.merge import merge_copies
from tests.formats.reading import (
    NOON,
    answered,
    as_lines,
    asked,
    body,
    chat,
    claude_stream,
    converse,
    invocation,
    line,
    message,
    payload,
    usage,
)

# Each stands alone, and several have keys by which another format is known.
MIXED = [
    message("a") | {"sessionId": "s-1"},
    {"timestamp": NOON, "request": body(), "response": chat("b")},
    {"type": "summary", "model": "claude-sonnet-5", **usage()},
    {"type": "user", "sessionId": "s-1", "response": converse()},
    {"data": {}, "payload": {}, "startTime": 1, "response": message("c")},
    {"response": claude_stream("d")},
    payload("e", response=chat("e")),
    invocation(output={"outputBodyJson": message("f")}),
    answered(1, message("g")),
    line("system", 2, error={"status": 529}),
    {"type": "result", "session_id": "s-1", "usage": usage()},
    {"hello": "world"},
]


def read_tables(pieces):
    requests, rejects = [], []
    outcomes = read_pieces(pieces, Config(), requests.append, rejects.append)
    return requests, rejects, outcomes


def test_what_a_record_is_does_not_depend_on_the_one_before(read):
    def meaning(reading, number):
        rows = [msgspec.structs.replace(r, line=0) for r in reading.rows if r.line == number]
        return rows, [reject.reason for reject in reading.rejects if reject.line == number]

    alone = [read(record) for record in MIXED]
    assert [len(reading.rows) for reading in alone] == [1] * 9 + [0] * 3
    for record, expected in zip(MIXED, alone, strict=True):
        for before, first in zip(MIXED, alone, strict=True):
            if before is not record:
                pair = read(before, record)
                assert meaning(pair, 2) == meaning(expected, 1)
                assert pair.outcome.skipped == first.outcome.skipped + expected.outcome.skipped


@pytest.mark.parametrize("piece_bytes", [170, 900, 4000])
def test_a_split_file_gives_the_rows_of_a_whole_one(tmp_path, piece_bytes):
    records = []
    for turn in range(8):
        records += [
            *claude_stream(f"s{turn}", output=turn + 5),
            *([line("system", turn, subtype="compact_boundary")] if turn == 5 else []),
            asked(turn * 10, cwd=f"/home/dev/shop{'/src' * turn}"),
            payload(f"p{turn}"),
            *(answered(turn * 10 + n, message(f"t{turn}", output=n)) for n in (2, 3)),
        ]
    path = tmp_path / "log.jsonl"
    path.write_text(as_lines(records))

    def stored(pieces):
        rows, offset = [], 0
        for piece in pieces:
            tables, rejects, (outcome,) = read_tables([piece])
            assert not rejects
            for table in tables:
                rows += [row | {"line": row["line"] + offset} for row in table.to_pylist()]
            offset += outcome.lines
        copies = pa.Table.from_pylist(rows, arrow_schema(Request))
        copies = copies.append_column("is_stored", pa.repeat(False, len(rows)))
        return merge_copies(duckdb.connect(), copies, [], []).sort_by("line").to_pylist()

    pieces = split(str(path), path.stat().st_size, piece_bytes)
    whole = stored([Piece(str(path))])
    assert (len(pieces) > 3, len(whole)) == (True, 24)
    assert stored(pieces) == whole


def test_tables_hold_the_rows_and_leave_out_empty_columns(read):
    rows = read(*MIXED).rows
    (table,), (rejects,), _ = read_tables([Piece(rows[0].source)])
    assert "audio_input_tokens" not in table.column_names
    assert table["started_at"].cast(pa.int64()).to_pylist() == [row.started_at for row in rows]
    for name in set(table.column_names) - {"started_at"}:
        assert table[name].type == arrow_schema(Request).field(name).type
        assert table[name].to_pylist() == msgspec.to_builtins([getattr(r, name) for r in rows])
    assert rejects["line"].to_pylist() == [12]


def test_each_file_of_a_task_has_its_own_outcome(write_log, tmp_path):
    paths = [write_log([message()]), write_log([{"a": 1}], "other"), tmp_path / "gone"]
    _, _, (known, unknown, gone) = read_tables([Piece(str(path)) for path in paths])
    assert (known.rows, known.is_recognised, known.error) == (1, True, None)
    assert (unknown.rejected, unknown.is_recognised) == (1, False)
    assert gone.error


def test_a_body_is_found_again_by_its_line_and_id(read):
    calls = [{"request": body(name), "response": message(name)} for name in "abc"]
    rows = read(calls[0], calls[1:]).rows
    for row, call in zip(rows, calls, strict=True):
        found = body_at(row.source, row.line, row.request_id, Config())
        assert list(map(msgspec.json.decode, found.messages)) == call["request"]["messages"]
    assert body_at(rows[0].source, 1, "another", Config()) is None


ODD_VALUES = [None, True, -1, 0, 1.5, 2**70, "", "x", "{", "{}", "[1]", [], [None], [{}], {}, [[]]]


def with_an_odd_value(value, chance):
    if not isinstance(value, dict | list) or not value or chance.random() < 0.2:
        return chance.choice(ODD_VALUES)
    copy = value.copy()
    key = chance.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = with_an_odd_value(copy[key], chance)
    return copy


@pytest.mark.parametrize("seed", range(4))
def test_any_value_anywhere_is_accounted_for(read, seed):
    chance = random.Random(seed)
    records = [with_an_odd_value(chance.choice(MIXED), chance) for _ in range(1500)]
    records = [record for record in records if isinstance(record, dict)]
    reading = read(*records, mappings=["team=usage.input_tokens"][: seed % 2])
    outcome = reading.outcome
    ended = outcome.rows + outcome.merged + outcome.skipped.total() + outcome.rejected
    assert ended == outcome.records >= len(records)
    for row in reading.rows:
        parts = (row.uncached_tokens, row.cache_read_tokens or 0, row.cache_write_tokens or 0)
        assert min(parts) >= 0
        assert sum(parts) == row.prompt_tokens
    assert read_tables([Piece(reading.rows[0].source)])[0]
