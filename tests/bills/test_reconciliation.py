"""The logs against the bill, on a simulated month whose gap and discount are known."""

import json
from pathlib import Path

import pytest

from tests.bills import provider_reports as reports
from tests.bills.month import CLAUDES, PRICES, list_usd, record, save, save_logs, simulate, sums

TOTALS = """
select
    sum(computed_usd) as computed, sum(billed_usd) as billed,
    sum(missing_traffic_usd) as missing, sum(price_difference_usd) as price
from reconciliation
"""
WEEK = simulate(days=7)


def to_the_cent(**dollars):
    return [pytest.approx(dollars, abs=0.005)]


def less(percent):
    return lambda model, kind, day: 1 - percent / 100


def anthropic(billed):
    return [
        save("usage.json", reports.anthropic_usage(billed)),
        save("cost.json", reports.anthropic_cost(billed)),
    ]


def openai(billed):
    return [
        save("u.json", reports.openai_usage(billed)),
        save("c.json", reports.openai_cost(billed)),
    ]


def cur(billed):
    return [save("cur.csv", reports.as_csv(reports.cur(billed, "guide")))]


@pytest.fixture
def invoice(query):
    return lambda *options: query("from invoices", *options)[0]


@pytest.mark.parametrize(
    ("saved", "models", "title"),
    [(anthropic, CLAUDES, "Anthropic"), (openai, ["gpt-4.1"], "OpenAI"), (cur, CLAUDES, "AWS")],
)
def test_a_planted_gap_and_discount_are_each_put_down_to_the_cent(
    cli, query, invoice, saved, models, title
):
    calls = simulate(models)
    lost = calls[::10]
    logged = [call for call in calls if call not in lost]
    cli("ingest", save_logs(logged, on_bedrock=saved is cur), *saved(sums(calls, less(12))))
    assert query(TOTALS) == to_the_cent(
        computed=list_usd(logged),
        billed=0.88 * list_usd(calls),
        missing=list_usd(lost),
        price=-0.12 * list_usd(calls),
    )
    assert query("select count(*) as n from requests") == [{"n": len(logged)}]
    found = invoice()
    assert found["summary"].startswith(
        f"The logs hold 90% of what {title} billed; the rest of the gap is a 12% discount."
    )
    Path("cachetally.toml").write_text(found["config_lines"])
    assert query(TOTALS) == to_the_cent(
        computed=0.88 * list_usd(logged),
        billed=0.88 * list_usd(calls),
        missing=0.88 * list_usd(lost),
        price=0,
    )
    assert invoice()["config_lines"] is None


def test_each_day_model_and_class_has_its_own_row(cli, query):
    cli("ingest", save_logs(WEEK[1:]), *anthropic(sums(WEEK)))
    rows = query("from reconciliation")
    assert len(rows) == 7 * 2 * 4
    lost = WEEK[0]["tokens"]
    gaps = {
        (row["day"], row["model"], row["token_class"]): row["billed_tokens"] - row["logged_tokens"]
        for row in rows
        if row["billed_tokens"] != row["logged_tokens"]
    }
    lost = lost | {"write": lost["write_5m"] + lost["write_1h"]}
    classes = ("uncached", "read", "write", "output")
    assert gaps == {("2026-12-01", WEEK[0]["model"], name): lost[name] for name in classes}


def test_whole_logs_at_list_prices_match(cli, query, invoice):
    cli("ingest", save_logs(WEEK), *anthropic(sums(WEEK)))
    assert invoice()["summary"].startswith("The logs match what Anthropic billed.")
    assert query("from invoice_drift") == []


@pytest.mark.parametrize(
    ("factor", "config", "table"),
    [
        (less(20), "[[discounts]]\npercent = 10\n", "[[discounts]]"),
        (lambda model, kind, day: 0.7 if "haiku" in model else 1, "", "[[discounts]]"),
        (lambda model, kind, day: 0.5 if kind == "read" else 0.9, "", "[[prices]]"),
        (less(-10), "", "[[prices]]"),
        (less(20), "[[prices]]\nmodel = 'claude-sonnet-4-6'\ninput = 2\n", "[[prices]]"),
    ],
)
def test_the_proposed_lines_close_the_gap_when_added_to_the_config(
    cli, query, invoice, factor, config, table
):
    Path("cachetally.toml").write_text(config)
    cli("ingest", save_logs(WEEK), *anthropic(sums(WEEK, factor)))
    lines = invoice()["config_lines"]
    assert table in lines
    Path("cachetally.toml").write_text(config + lines)
    assert query("select max(abs(price_difference_usd)) as usd from reconciliation") == to_the_cent(
        usd=0
    )
    assert invoice()["is_matched"]


def test_a_model_with_no_price_gets_the_billed_one(cli, invoice, monkeypatch):
    monkeypatch.setitem(PRICES, "gpt-house", {"uncached": 7, "read": 0.7, "output": 21})
    calls = simulate(["gpt-house"], days=3)
    cli("ingest", save_logs(calls), *openai(sums(calls)))
    found = invoice()
    assert "no price here" in found["summary"]
    assert "input = 7.0\noutput = 21.0\nread = 0.7" in found["config_lines"]
    Path("cachetally.toml").write_text(found["config_lines"])
    assert invoice()["is_matched"]


def from_the_5th(before, after):
    return lambda model, kind, day: (after if day > "2026-12-04" else before)(model, kind, day)


@pytest.mark.parametrize(
    ("factor", "sentence"),
    [
        (from_the_5th(less(0), less(20)), "20% has been taken off since 5 Dec."),
        (from_the_5th(less(10), less(25)), "25% has been taken off since 5 Dec."),
        (from_the_5th(less(10), less(0)), "Its prices changed on 5 Dec."),
        (from_the_5th(less(0), lambda _, kind, day: 0.5 if kind == "read" else 1.1), "on 5 Dec."),
    ],
)
def test_prices_that_changed_on_the_way_get_dated_lines(cli, query, invoice, factor, sentence):
    cli("ingest", save_logs(WEEK), *anthropic(sums(WEEK, factor)))
    found = invoice()
    assert sentence in found["summary"]
    Path("cachetally.toml").write_text(found["config_lines"])
    assert query("select max(abs(price_difference_usd)) as usd from reconciliation") == to_the_cent(
        usd=0
    )


def test_prices_that_change_every_day_get_no_lines(cli, invoice):
    billed = sums(WEEK, lambda model, kind, day: 1 - int(day[-1]) / 20 * (kind == "output"))
    cli("ingest", save_logs(WEEK), *anthropic(billed))
    found = invoice()
    assert "discount" not in found["summary"]
    assert found["config_lines"] is None


def test_an_unlogged_batch_job_is_missing_traffic_at_batch_prices(cli, query):
    job = simulate(days=7, seed=2)
    replies = []
    for report in (reports.anthropic_usage, reports.anthropic_cost):
        reply, batch = report(sums(WEEK)), report(sums(job, less(50)), service_tier="batch")
        for bucket, more in zip(reply["data"], batch["data"], strict=True):
            bucket["results"] += more["results"]
        replies.append(reply)
    cli("ingest", save_logs(WEEK), save("replies.jsonl", replies))
    usd, missing = list_usd(WEEK), list_usd(job) / 2
    assert query(TOTALS) == to_the_cent(
        computed=usd, billed=usd + missing, missing=missing, price=0
    )


def test_requests_with_no_time_are_named_as_a_reason_for_the_gap(cli, invoice):
    logs = [record(call) for call in WEEK]
    for untimed in logs[:9]:
        del untimed["timestamp"]
    cli("ingest", save("calls.jsonl", logs), *anthropic(sums(WEEK)))
    assert "requests with no time" in invoice()["summary"]


def test_priority_tier_is_not_taken_for_a_discount(cli, invoice):
    priority = simulate(days=7, seed=2)
    logs = [record(call) for call in priority]
    for each in logs:
        each["response"]["usage"]["service_tier"] = "priority"
    usage = reports.anthropic_usage(sums(WEEK))
    more = reports.anthropic_usage(sums(priority), service_tier="priority")
    for bucket, other in zip(usage["data"], more["data"], strict=True):
        bucket["results"] += other["results"]
    replies = save("replies.jsonl", [usage, reports.anthropic_cost(sums(WEEK))])
    cli("ingest", save_logs(WEEK), save("priority.jsonl", logs), replies)
    assert invoice()["is_matched"]


def test_a_usage_report_alone_shows_the_missing_traffic(cli, query, invoice):
    cli("ingest", save_logs(WEEK[40:]), anthropic(sums(WEEK))[0])
    [totals] = query(TOTALS)
    assert totals["missing"] == pytest.approx(list_usd(WEEK[:40]))
    assert (totals["billed"], totals["price"]) == (None, None)
    assert "no logs at all for 1 of the days" in invoice()["summary"]


def test_a_cost_report_alone_does_not_guess_the_split(cli, query, invoice):
    cli("ingest", save_logs(WEEK[5:]), anthropic(sums(WEEK, less(12)))[1])
    [totals] = query(TOTALS)
    assert totals["billed"] == pytest.approx(0.88 * list_usd(WEEK))
    assert (totals["missing"], totals["price"]) == (None, None)
    assert "Add Anthropic's usage report" in invoice()["summary"]


def test_the_console_s_list_prices_give_the_split_without_a_usage_report(cli, query, invoice):
    rows = reports.console_cost(sums(WEEK, less(12)), list_factor=1 / 0.88)
    cli("ingest", save_logs(WEEK[5:]), save("cost.csv", reports.as_csv(rows)))
    assert query(TOTALS)[0]["missing"] == pytest.approx(list_usd(WEEK[:5]), abs=0.1)
    assert "is a 12% discount" in invoice()["summary"]
    assert {row["model"] for row in query("from reconciliation")} == set(CLAUDES)


def test_replies_that_were_not_grouped_are_held_against_the_day(cli, query):
    billed = sums(WEEK, less(12))
    usage = reports.anthropic_usage(billed, model=None, service_tier=None)
    cost = reports.anthropic_cost(billed, model=None, token_type=None, cost_type=None)
    cli("ingest", save_logs(WEEK), save("replies.jsonl", [usage, cost]))
    usd = list_usd(WEEK)
    assert query(TOTALS) == to_the_cent(
        computed=usd, billed=0.88 * usd, missing=0, price=-0.12 * usd
    )


def test_charges_for_other_things_are_not_a_price_or_a_gap_in_the_tokens(cli, query, invoice):
    usage, cost = anthropic(sums(WEEK))
    reply = reports.anthropic_cost(sums(WEEK))
    reply["data"][2]["results"].append({"amount": "2500", "cost_type": "code_execution"})
    cli("ingest", save_logs(WEEK), usage, save(cost, reply))
    usd = list_usd(WEEK)
    assert query(TOTALS) == to_the_cent(computed=usd, billed=usd + 25, missing=25, price=0)
    assert "$25.00 is for searches or other charges" in invoice()["summary"]
    assert query("from invoice_drift") == []


def test_logged_searches_are_held_against_the_billed_ones(cli, query):
    logs = [record(call) for call in WEEK]
    logs[0]["response"]["usage"]["server_tool_use"] = {"web_search_requests": 30}
    usage, cost = reports.anthropic_usage(sums(WEEK)), reports.anthropic_cost(sums(WEEK))
    usage["data"][0]["results"][0]["server_tool_use"]["web_search_requests"] = 50
    cost["data"][0]["results"].append({"amount": "40", "cost_type": "web_search"})
    cli("ingest", save("calls.jsonl", logs), save("replies.jsonl", [usage, cost]))
    found = query(f"{TOTALS} where token_class = 'search'")
    assert found == to_the_cent(computed=0.3, billed=0.4, missing=0.2, price=-0.1)


def test_a_subscription_s_requests_are_on_no_invoice(cli, invoice):
    Path("cachetally.toml").write_text("workloads.app-care.billing = 'subscription'")
    billed = [call for call in WEEK if call["team"] != "care"]
    cli("ingest", save_logs(WEEK), *anthropic(sums(billed)))
    assert invoice()["is_matched"]


def test_days_are_utc_in_any_zone_and_filters_keep_both_sides_whole(cli, query):
    cli("ingest", save_logs(WEEK), *anthropic(sums(WEEK)))
    options = ("--timezone", "Asia/Tokyo", "--since", "2026-12-03", "--until", "2026-12-04")
    usd = list_usd(c for c in WEEK if c["day"][-1] in "34" and c["model"] == "claude-sonnet-4-6")
    found = query(TOTALS, *options, "--model", "claude-sonnet-4-6")
    assert found == to_the_cent(computed=usd, billed=usd, missing=0, price=0)
    assert query("from reconciliation", "--team", "care") == []


def test_drift_alerts_even_where_a_gap_and_a_discount_cancel(cli, query):
    logged = [call for number, call in enumerate(WEEK) if number % 10]
    cli("ingest", save_logs(logged), *anthropic(sums(WEEK, less(10))))
    [drift] = query("from invoice_drift")
    assert abs(drift["drift_usd"]) < drift["missing_traffic_usd"] / 2
    assert drift["summary"] in json.dumps(query("from alerts"), ensure_ascii=False)
    Path("cachetally.toml").write_text("bills.max_drift = 0.3")
    assert query("from invoice_drift") == []


def test_days_before_and_after_the_logs_are_no_drift(cli, query):
    cli("ingest", save_logs(WEEK[50:-50]), *anthropic(sums(WEEK)))
    assert query("from invoice_drift") == []


@pytest.mark.parametrize("kept", [slice(0, 1), slice(1, 2), slice(0, 2)])
def test_a_report_alone_gives_hit_rate_savings_and_break_even(cli, query, kept):
    cli("ingest", *anthropic(sums(WEEK))[kept])
    inputs = [(c["model"], k, n) for c in WEEK for k, n in c["tokens"].items() if k != "output"]
    hit_rate = sum(n for _, kind, n in inputs if kind == "read") / sum(n for *_, n in inputs)
    saved = sum(n * (PRICES[model]["uncached"] - PRICES[model][kind]) for model, kind, n in inputs)
    sql = "select sum(cache_read_tokens) / sum(known_prompt_tokens) as rate from hit_rates"
    assert query(sql) == [{"rate": pytest.approx(hit_rate)}]
    sql = "select sum(saved_usd) as saved, sum(total_usd) as bill from spend"
    assert query(sql) == to_the_cent(saved=saved / 1e6, bill=list_usd(WEEK))
    sql = "select distinct round(reuses, 4) as reuses from break_even where ttl_seconds = 300"
    assert query(sql) == [{"reuses": round(0.25 / 0.9, 4)}]


def test_a_store_with_no_report_has_empty_views(cli, query):
    cli("ingest", save_logs(WEEK))
    for view in ("reconciliation", "invoices", "billed_usage", "invoice_drift"):
        assert query(f"from {view}") == []
