"""Each kind of report is read in its own units, and a restated period replaces the old one."""

import datetime
import gzip
import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.bills import provider_reports as reports
from tests.bills.month import CLAUDES, list_usd, save, save_logs, simulate, sums

CALLS = simulate(days=4, per_day=10)
SUMS = sums(CALLS)
BY_DAY = "select day(day) as day, sum(billed_usd) as usd from reconciliation group by all"


@pytest.fixture
def billed(query):
    return lambda: {row["day"]: pytest.approx(row["usd"]) for row in query(BY_DAY)}


def output(**dollars_by_day):
    """Return sums with so many dollars of Sonnet's output on the days d1, d2 and so on."""
    return {
        (f"2026-12-{int(name[1:]):02}", CLAUDES[0]): {"output": (round(usd / 15e-6), usd)}
        for name, usd in dollars_by_day.items()
    }


def as_csv(rows, name="export.csv"):
    return save(name, reports.as_csv(rows))


def as_gzip(rows):
    Path("export.csv.gz").write_bytes(gzip.compress(reports.as_csv(rows).encode()))
    return "export.csv.gz"


def as_parquet(rows):
    table = pa.Table.from_pylist(rows)
    for index, name in enumerate(table.column_names):
        if name == "product":
            items = [list(row[name].items()) for row in rows]
            table = table.set_column(
                index, name, pa.array(items, pa.map_(pa.string(), pa.string()))
            )
        elif name.lower().endswith(("date", "start", "end")):
            table = table.set_column(index, name, table[name].cast(pa.timestamp("ms", "UTC")))
    pq.write_table(table, "export.parquet")
    return "export.parquet"


def written_at(name, moment):
    seconds = datetime.datetime.fromisoformat(moment).timestamp()
    os.utime(name, (seconds, seconds))
    return name


@pytest.mark.parametrize(
    ("rows", "saved"),
    [
        (reports.cur(SUMS, "guide"), as_csv),
        (reports.cur(SUMS, "older"), as_gzip),
        (reports.cur(SUMS, "newer"), as_parquet),
        (reports.focus(SUMS, "guide"), as_parquet),
        (reports.focus(SUMS, "newer", "SkuMeter"), as_gzip),
    ],
)
def test_aws_exports_match_their_logs_among_other_services(cli, query, rows, saved):
    def like_first(**changes):
        return {
            name: next(
                (new for part, new in changes.items() if part in name.lower().replace("_", "")), old
            )
            for name, old in rows[0].items()
        }

    machine = {"usagetype": "BoxUsage", "skumeter": "BoxUsage", "servicename": "EC2"}
    others = [
        like_first(itemtype="Tax", category="Tax"),
        like_first(**machine, product={"product_name": "EC2"}),
    ]
    cli("ingest", save_logs(CALLS, on_bedrock=True), saved(rows + others))
    [invoice] = query("from invoices")
    assert invoice["billed_usd"] == pytest.approx(list_usd(CALLS))
    assert invoice["is_matched"]
    assert query("from reconciliation where logged_tokens != billed_tokens") == []


@pytest.mark.parametrize(
    ("unit", "size"), [("Units", 1e6), ("Units", 1e3), ("tokens", 1), ("1M tokens", 1e6)]
)
def test_an_aws_unit_that_is_not_stated_shows_in_the_price(cli, query, unit, size):
    [row] = reports.cur(output(d1=30))
    cli("ingest", as_csv([row | {"pricing_unit": unit, "line_item_usage_amount": 2e6 / size}]))
    assert query("select billed_tokens from reconciliation") == [{"billed_tokens": 2_000_000}]


def test_aws_s_net_cost_is_the_bill_and_its_names_for_other_models_are_known(cli, query):
    [row] = reports.cur(output(d1=30), "guide")
    names = (
        "NovaPro",
        "Nova2.0Lite",
        "Claude3.5Haiku",
        "gpt-oss-120b",
        "anthropic.claude-opus-4-7-mantle",
    )
    net = {"line_item_net_unblended_cost": 27}
    cli(
        "ingest",
        as_csv(
            [row | net | {"line_item_usage_type": f"EUC1-{name}-output-tokens"} for name in names]
        ),
    )
    assert {
        row["model"]: row["billed_usd"] for row in query("from reconciliation")
    } == dict.fromkeys(
        ("nova-pro", "nova-2-lite", "claude-3-5-haiku", "gpt-oss-120b", "claude-opus-4-7"), 27
    )


@pytest.mark.parametrize("product", ["Amazon Bedrock", ""])
def test_marketplace_rows_that_name_no_model_are_held_against_all_models(cli, query, product):
    rows = [row | {"ServiceName": product} for row in reports.focus(SUMS)]
    cli("ingest", save_logs(CALLS, on_bedrock=True), as_csv(rows))
    assert query("select distinct model from reconciliation") == [{"model": None}]
    assert query("select is_matched from invoices") == [{"is_matched": True}]


def test_the_console_s_two_exports_combine_however_they_were_saved(cli, query):
    usage = reports.as_csv(reports.console_usage(SUMS))
    Path("usage.csv").write_text(usage.replace(",", ";"), encoding="utf-16")
    cost = as_csv(reports.console_cost(SUMS))
    cli("ingest", save_logs(CALLS), "usage.csv", cost)
    assert query("from reconciliation where logged_tokens is distinct from billed_tokens") == []
    assert query("select is_matched from invoices") == [{"is_matched": True}]


def test_openai_s_usage_and_costs_do_not_count_their_tokens_twice(cli, query):
    day = {
        ("2026-12-01", "gpt-5.6-sol"): {
            "uncached": (10, 1),
            "read": (200, 2),
            "write_30m": (3000, 3),
        }
    }
    expected = {"uncached": (10, 1), "read": (200, 2), "write": (3000, 3)}
    for name, reply in ("c.json", reports.openai_cost(day)), ("u.json", reports.openai_usage(day)):
        cli("ingest", save(name, reply))
        rows = query("from reconciliation")
        assert {r["token_class"]: (r["billed_tokens"], r["billed_usd"]) for r in rows} == expected


def test_a_report_can_come_through_a_pipe(cli, billed):
    cli("ingest", "-", stdin=json.dumps(reports.anthropic_cost(output(d1=3))))
    assert billed() == {1: 3}


def test_a_restated_day_replaces_the_old_one_and_the_others_stay(cli, billed):
    cli("ingest", save("cost.json", reports.anthropic_cost(output(d1=1, d2=2, d3=3))))
    cli("ingest", save("cost.json", reports.anthropic_cost(output(d2=0, d3=30, d4=40))))
    assert billed() == {1: 1, 3: 30, 4: 40}
    cli("ingest", as_csv(reports.console_cost(output(d1=5, d4=6))))
    assert billed() == {1: 5, 4: 6}


def test_of_overlapping_files_in_one_run_the_newest_wins(cli, billed):
    newer = written_at(save("a.json", reports.anthropic_cost(output(d2=20, d3=30))), "2026-12-09")
    older = written_at(save("b.json", reports.anthropic_cost(output(d1=1, d2=2))), "2026-12-08")
    cli("ingest", newer, older)
    assert billed() == {1: 1, 2: 20, 3: 30}


def test_an_older_file_read_in_a_later_run_does_not_undo_a_restatement(cli, billed):
    newer = written_at(save("a.json", reports.anthropic_cost(output(d2=20))), "2026-12-09")
    older = written_at(save("b.json", reports.anthropic_cost(output(d1=1, d2=2))), "2026-12-08")
    for path in newer, older:
        cli("ingest", path)
    assert billed() == {1: 1, 2: 20}


def test_of_replies_appended_to_one_file_the_last_wins(cli, billed):
    replies = [reports.anthropic_cost(day) for day in (output(d1=1, d2=2), output(d2=20))]
    cli("ingest", save("replies.jsonl", replies))
    assert billed() == {1: 1, 2: 20}


@pytest.mark.parametrize(
    ("order", "usd", "is_disputed"), [(1, 10.1, False), (1, 40, True), (-1, 40, True)]
)
def test_what_may_be_another_organisations_report_is_not_dropped_in_silence(
    cli, query, order, usd, is_disputed
):
    ours = written_at(save("a.json", reports.anthropic_cost(output(d1=10))), "2026-12-08")
    other = written_at(save("b.json", reports.anthropic_cost(output(d1=usd))), "2026-12-09")
    _, warnings = (cli("ingest", path).stderr for path in [ours, other][::order])
    [invoice] = query("select summary, billed_usd from invoices")
    assert invoice["billed_usd"] == pytest.approx(usd)
    for text in warnings, invoice["summary"], cli("statement").stderr:
        assert ("two organisations" in text) == is_disputed


def test_exports_of_different_workspaces_add_up(cli, billed):
    for workspace, usd in ("A", 1), ("B", 10), ("A", 2):
        cli(
            "ingest",
            as_csv(reports.console_cost(output(d1=usd), workspace), f"{workspace}{usd}.csv"),
        )
    assert billed() == {1: 12}


def test_pages_of_hours_add_up_and_a_few_hours_do_not_replace_a_day(cli, query):
    def hours(first, last):
        reply = reports.anthropic_usage(output(d1=15))
        times = [f"{reports.midnight('2026-12-01', hour / 24):%FT%TZ}" for hour in range(25)]
        bounds = [{"starting_at": times[h], "ending_at": times[h + 1]} for h in range(first, last)]
        return save(f"{first}.json", reply | {"data": [reply["data"][0] | each for each in bounds]})

    tokens = "select billed_tokens / 1e6 as millions from reconciliation"
    cli("ingest", hours(0, 10), hours(8, 24))
    assert query(tokens) == [{"millions": 24}]
    cli("ingest", save("day.json", reports.anthropic_usage(output(d1=450))))
    cli("ingest", hours(3, 5))
    assert query(tokens) == [{"millions": 30}]


def test_a_day_that_was_still_going_on_is_left_out_of_the_summary(cli, query):
    reply = save("cost.json", reports.anthropic_cost(output(d1=1, d2=2)))
    cli("ingest", written_at(reply, "2026-12-02T09:00Z"))
    assert query("select day from reconciliation where is_partial") == [{"day": "2026-12-02"}]
    assert query("select billed_usd from invoices") == [{"billed_usd": 1}]


def test_an_aws_delivery_s_parts_add_up_and_replace_the_whole_month(cli, billed):
    Path("cur").mkdir()
    save("cur/export-Manifest.json", {"exportArn": "arn:aws:bcm-data-exports", "dataFiles": []})
    as_csv(reports.cur(output(d1=1, d2=2)), "cur/export-00001.csv")
    cli("ingest", "cur")
    as_csv(reports.cur(output(d2=4, d9=9)), "cur/export-00002.csv")
    cli("ingest", "cur")
    assert billed() == {1: 1, 2: 6, 9: 9}
    Path("cur/export-00002.csv").unlink()
    as_csv(reports.cur(output(d1=1, d2=7)), "cur/export-00001.csv")
    cli("ingest", "cur", as_csv(reports.cur(output(d1=100), account="444455556666")))
    assert billed() == {1: 101, 2: 7}


def test_prune_removes_billed_days_too(cli, billed):
    cli("ingest", save_logs(CALLS), save("cost.json", reports.anthropic_cost(output(d1=1, d4=4))))
    cli("prune", "--before", "2026-12-03")
    assert billed() == {4: 4}


def test_a_bad_report_is_named_with_its_fault_and_changes_nothing(cli, billed):
    faults = {
        "amount is not a number": ('"200.000000"', '"two dollars"'),
        "has no amount": ('"200.000000"', "null"),
        "not in US dollars": ('"USD"', '"EUR"'),
        "ending_at is not a date": ("2026-12-03T00:00:00Z", "soon"),
        "not in its provider's shape": ('"results": [', '"results": [7, '),
    }
    cli("ingest", save("cost.json", reports.anthropic_cost(output(d1=10, d2=20))))
    good = json.dumps(reports.anthropic_cost(output(d1=1, d2=2)))
    bad = [save(f"{n}.json", good.replace(*change)) for n, change in enumerate(faults.values())]
    errors = cli("ingest", save_logs(CALLS), *bad, status=3).stderr.splitlines()
    for name, cause in zip(bad, faults, strict=True):
        assert any(name in error and cause in error for error in errors)
    assert billed() == {1: 10, 2: 20}


@pytest.mark.parametrize("saved", [as_csv, as_gzip, as_parquet])
def test_an_export_that_was_cut_short_does_not_replace_the_whole_one(cli, query, billed, saved):
    name = saved(reports.cur(sums(simulate(days=31))))
    cli("ingest", name)
    whole, content = query(BY_DAY), Path(name).read_bytes()
    Path(name).write_bytes(
        content[: content.index(b"USE1", len(content) // 2)] if saved is as_csv else content[:-900]
    )
    cli("ingest", save_logs(CALLS), name, status=3)
    assert billed() == {row["day"]: row["usd"] for row in whole}
