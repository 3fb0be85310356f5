"""The nightly page belongs to the nightly run."""

import re
import shlex
import shutil

import pytest

from tests.report.traffic import expiring, healthy
from tests.store.test_s3 import bucket, running_server, server  # noqa: F401

DAY = 24 * 60
NARROWINGS = [
    ["--workload", "chat"],
    ["--team", "care"],
    ["--provider", "anthropic"],
    ["--model", "claude-sonnet-5"],
    ["--since", "2026-11-03"],
    ["--until", "2026-11-03T00:10"],
    ["--month", "2026-11"],
    ["--timezone", "Asia/Tokyo"],
]


@pytest.fixture
def log(write_log):
    return write_log(healthy("chat", 20, start=DAY, team="care") + expiring("sync", 3))


def printed_page(result):
    return re.search(r"^Dashboard: (.+)$", result.stdout, re.MULTILINE)[1]


def test_a_report_with_options_of_its_own_leaves_the_nightly_pages_alone(cli, log, tmp_path):
    assert printed_page(cli("run", log)) == "reports/index.html"
    nightly = [tmp_path / "reports/index.html", tmp_path / "reports/history/2026-11-03.html"]
    before = [path.read_bytes() for path in nightly]
    names = [printed_page(cli("report", *options)) for options in NARROWINGS]
    names.append(printed_page(cli("run", log, "--workload", "sync")))
    assert len(set(names)) == len(names)
    assert [path.read_bytes() for path in nightly] == before
    assert "workload: chat" in (tmp_path / names[0]).read_text()
    assert (tmp_path / "reports/history/index.html").read_text().count('.html">2026-') == 10


def test_the_nightly_page_keeps_its_place_once_its_dated_copies_are_deleted(cli, log, tmp_path):
    cli("run", log)
    shutil.rmtree(tmp_path / "reports/history")
    for _ in range(2):
        assert printed_page(cli("report", "--workload", "chat")) != "reports/index.html"


def test_in_a_folder_with_no_nightly_page_a_narrow_report_is_the_index(cli, log, tmp_path):
    cli("ingest", log)
    for name in ("chat", "sync"):
        assert printed_page(cli("report", "--workload", name, "--out", "own")) == "own/index.html"
        assert f"workload: {name}" in (tmp_path / "own/index.html").read_text()


def test_a_nightly_run_with_a_window_of_its_own_owns_its_folder(cli, log):
    for since in ("2026-11-02", "2026-11-03"):
        assert printed_page(cli("run", log, "--since", since)) == "reports/index.html"
    assert printed_page(cli("report", "--workload", "chat")) != "reports/index.html"


@pytest.mark.parametrize(("copy", "is_kept"), [("2026-11-01", True), ("2026-11-01-0a1b2c", False)])
def test_a_page_of_the_first_release_is_known_by_its_copies(cli, log, tmp_path, copy, is_kept):
    (tmp_path / "reports/history").mkdir(parents=True)
    for name in ("index", f"history/{copy}"):
        (tmp_path / f"reports/{name}.html").write_text("old")
    cli("ingest", log)
    cli("report", "--workload", "chat")
    assert ((tmp_path / "reports/index.html").read_text() == "old") == is_kept


def test_a_filter_that_matches_nothing_is_an_error_and_writes_nothing(cli, log, tmp_path):
    cli("ingest", log)
    assert "'chat'" in cli("report", "--workload", "chta", status=1).stderr
    for options in (["--team", "x"], ["--model", "x"], ["--month", "2020-01"]):
        cli("report", *options, status=1)
        cli("report", "--json", *options, status=1)
    assert not (tmp_path / "reports").exists()


def test_each_night_is_listed_with_its_figures_and_links_back(cli, write_log, tmp_path):
    first_night = healthy("chat", 10) + expiring("sync", 3)
    cli("run", write_log(first_night))
    cli("run", write_log(first_night + healthy("chat", 20, start=DAY)))
    history = tmp_path / "reports/history"
    assert 'href="history/index.html"' in (tmp_path / "reports/index.html").read_text()
    assert 'href="../index.html"' in (history / "2026-11-02.html").read_text()
    index = (history / "index.html").read_text()
    assert index.index('"2026-11-03.html"') < index.index('"2026-11-02.html"')
    # 9 reads at $0.18 less 4 write premiums at $0.05, then 19 more reads and one more write.
    assert "$1.42" in index
    assert "$4.79" in index


def test_reports_on_s3_keep_their_places_and_commands(cli, log, server, bucket, tmp_path):  # noqa: F811
    def stored(address):
        found = server.client.get_object(Bucket=bucket[5:], Key=address[len(bucket) + 1 :])
        assert found["ContentType"].startswith("text/html")
        return found["Body"].read().decode()

    places = ["--store", f"{bucket}/store", "--out", f"{bucket}/out"]
    nightly = stored(printed_page(cli("run", log, *places)))
    one_off = printed_page(cli("report", *places, "--workload", "sync"))
    assert one_off.startswith(f"{bucket}/out/history/2026-11-02-")
    assert stored(f"{bucket}/out/index.html") == nightly
    assert stored(f"{bucket}/out/history/index.html").count(">one-off<") == 1
    assert ">one-off<" in stored(one_off)
    assert ">one-off<" not in nightly
    command = re.search(r"<code>\S+ (explain .*?)</code>", stored(one_off))[1]
    assert "missed the cache" in cli(*shlex.split(command)).stdout
