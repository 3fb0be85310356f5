import os
import sys
from pathlib import Path

import pytest

from cachetally.config import Config
from cachetally.errors import CachetallyError
from cachetally.ingest.finding import find_files
from cachetally.locations import list_names, write_atomically, write_bytes
from tests.store.logs import calls, lines, stored


@pytest.fixture
def find(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in (
        "logs/a.jsonl",
        "logs/[b].jsonl",
        "logs/2026/c.gz",
        "logs/.claude/projects/d.jsonl",
        "logs/.git/HEAD",
        "logs/._a.jsonl",
        "logs/out/report.json",
        "logs/index.html",
        "logs/old-store/cachetally.lock",
        "logs/old-store/manifest.json",
    ):
        write_bytes(name, b"{}", Config())

    def names(*paths):
        files = find_files(paths, Config(), exclude=["logs/out"])
        return [Path(file.source).relative_to(tmp_path / "logs").as_posix() for file in files]

    return names


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["logs"], [".claude/projects/d.jsonl", "2026/c.gz", "[b].jsonl", "a.jsonl"]),
        (["logs/*"], [".claude/projects/d.jsonl", "2026/c.gz", "[b].jsonl", "a.jsonl"]),
        (["logs/**"], [".claude/projects/d.jsonl", "2026/c.gz", "[b].jsonl", "a.jsonl"]),
        (["logs/.claude"], [".claude/projects/d.jsonl"]),
        (["logs/[b].jsonl"], ["[b].jsonl"]),
        (["**/*.gz", "*/20*/*"], ["2026/c.gz"]),
        (["logs/a.jsonl", "logs/../logs/a.*"], ["a.jsonl"]),
        (["logs/out/*"], ["out/report.json"]),
    ],
)
def test_what_a_path_names(find, paths, expected):
    assert find(*paths) == expected


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("lgos", "lgos: no such file"),
        ("logs/*.zip", "no such file"),
        ("gs://bucket/logs", "only local paths and s3://"),
        ("logs/old-store", "is a store"),
    ],
)
def test_what_names_no_logs_is_refused(find, path, message):
    with pytest.raises(CachetallyError, match=message):
        find(path)


def test_links_are_followed_once(find):
    os.symlink("..", "logs/2026/loop")
    os.symlink("a.jsonl", "logs/current")
    os.symlink("nowhere", "logs/dangling")
    os.symlink("itself", "logs/itself")
    os.symlink(".", "logs/here")
    assert len(find("logs")) == 4
    assert find("logs/**/*.gz") == ["2026/c.gz"]


@pytest.mark.parametrize("store", [".cachetally", ".", "odd [1] *'s/day=1"])
def test_the_store_and_the_reports_are_not_taken_for_logs(cli, tmp_path, store):
    write_bytes("reports/index.html", b"<html>", Config())
    for night in range(2):
        (tmp_path / f"{night}.jsonl").write_bytes(lines(calls(night, night + 5)))
        result = cli("ingest", ".", "--store", store)
        assert "from 1 file" in result.stdout
        assert not result.stderr
    assert len(stored(store)) == 6


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_in_a_legacy_encoding_is_read(cli):
    Path(os.fsdecode(b"caf\xe9.jsonl")).write_bytes(lines(calls(0, 2)))
    cli("ingest", ".")
    assert [Path(row["source"]).name for row in stored()] == ["caf%E9.jsonl"] * 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/fd")
def test_a_pipe_is_read(cli):
    reading, writing = os.pipe()
    os.write(writing, lines(calls(0, 3)))
    os.close(writing)
    cli("ingest", f"/dev/fd/{reading}")
    os.close(reading)
    assert len(stored()) == 3


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    def fail(draft):
        draft.write_text("half")
        raise OSError("disk full")

    write_bytes(str(tmp_path / "deep/page"), b"old", Config())
    with pytest.raises(OSError, match="disk full"):
        write_atomically(tmp_path / "deep/page", fail)
    assert list_names(str(tmp_path), Config()) == ["deep/page"]
    assert (tmp_path / "deep/page").read_text() == "old"
