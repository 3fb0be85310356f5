"""The dashboard in headless Chromium. `visit` fails a test on any console message or request."""

import json
import shlex

import pytest
from playwright.sync_api import expect

from cachetally.report import page as page_module
from tests.report.traffic import PREFIX, call, expiring, healthy, invoke, run

HOSTILE = [
    "</script><script>alert(1)</script>",
    '<a href="https://example.com">x</a>',
    "\"'><img src=x onerror=alert(2)>",
    "{{ 7*7 }} %{x} <!--links-->",
]
ROWS = "#workload-table tbody tr:visible"


@pytest.fixture(scope="module")
def samples(tmp_path_factory, sample_logs):
    folder = tmp_path_factory.mktemp("samples")
    invoke(folder, "run", sample_logs, "--out", folder / "out")
    return folder


def rows_of(folder, sql):
    return json.loads(invoke(folder, "query", sql, "--format", "json"))


def number(text):
    return float(text.replace("\N{MINUS SIGN}", "-").replace("$", "").replace(",", ""))


def drawn_plots(page):
    """Scroll through the page, and return how many charts it shows, each with marks on it."""
    plots = page.locator(".plot:visible").all()
    for plot in plots:
        plot.scroll_into_view_if_needed()
        expect(plot.locator(".cartesianlayer .point").first).to_be_attached()
    return len(plots)


def open_workload(page, name):
    page.locator("#workload-table").get_by_role("link", name=name).click()
    # The view comes with the hashchange event, after the click has returned.
    expect(page.locator("#workload-view h1")).to_be_visible()


def names(page):
    return page.locator(f"{ROWS} th a").all_inner_texts()


def test_the_first_screen_answers_with_the_views_figures(visit, samples):
    page = visit(samples / "out/index.html")
    (views,) = rows_of(
        samples,
        """select
            (select sum(saved_usd) from costs) as saved,
            (select sum(saving_usd) from findings
             where confidence = 'firm' and kind != 'too_small') as possible,
            (select sum(lost_usd) from misses) as lost""",
    )
    shown = [number(text) for text in page.locator(".stats .value").all_inner_texts()[:3]]
    assert shown == pytest.approx(list(views.values()), abs=0.5)
    actions = page.locator(".answers .finding")
    expect(actions).to_have_count(3)
    expect(actions.last).to_be_in_viewport(ratio=1)
    expect(actions.first).to_contain_text("catalog-sync: switch to the 1-hour TTL")

    assert drawn_plots(page) == 5
    days = rows_of(
        samples,
        "select sum(input_usd) as usd from spend where day is not null group by day order by day",
    )
    bills = page.get_by_role("img", name="The daily hit rate").evaluate("plot => plot.data[1].y")
    assert bills == pytest.approx([day["usd"] for day in days])


def test_the_table_sorts_searches_and_opens_a_workload_by_keyboard(visit, samples):
    page = visit(samples / "out/index.html")
    saved = rows_of(
        samples, "select workload from spend group by all order by sum(saved_usd), workload"
    )
    header = page.locator("#workload-table").get_by_role("button", name="Saved", exact=True)
    header.press("Enter")
    header.press("Enter")
    assert names(page)[:-2] == [row["workload"] for row in saved[:-2]]
    assert set(names(page)[-2:]) == {"faq-bot", "model-trial"}  # unknown, so last

    page.get_by_role("searchbox").fill("REROUTED")
    assert names(page) == ["contract-review"]
    page.locator(f"{ROWS} a").press("Enter")
    expect(page.locator("#workload-view h1")).to_be_focused()
    expect(page.locator("#overview")).to_be_hidden()
    assert drawn_plots(page) == 6
    expect(page.locator("#workload-view")).to_contain_text("over 3 deployments")
    expect(page.get_by_role("row", name="same deployment")).to_contain_text("no")

    command = shlex.split(page.locator(".misses code").first.inner_text())
    assert "rerouted" in invoke(samples, *command[1:]).lower()

    page.reload()
    expect(page.locator("#workload-view h1")).to_contain_text("contract-review")
    page.get_by_role("link", name="All workloads").press("Enter")
    expect(page.locator("#workloads")).to_be_in_viewport()


def test_the_sql_behind_a_chart_runs(visit, samples):
    page = visit(samples / "out/index.html")
    open_workload(page, "catalog-sync")
    page.locator("#workload-view [data-sql=report_causes]").click()
    rows = rows_of(samples, page.locator("#sql-text").inner_text())
    assert [(row["workload"], row["cause"]) for row in rows] == [("catalog-sync", "expired")]
    page.keyboard.press("Escape")
    assert page.evaluate(
        """[...document.querySelectorAll("[data-sql]")]
            .every((button) => document.getElementById(`sql-${button.dataset.sql}`))"""
    )


def test_a_phone_in_the_dark_and_paper(visit, samples):
    page = visit(samples / "out/index.html", width=390, color_scheme="dark")
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(21, 24, 28)"
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".plot:not(.js-plotly-plot)")).to_have_count(0)
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.get_by_role("button", name="light and dark").click()
    assert page.evaluate(background) == "rgb(252, 252, 251)"

    assert page.evaluate("document.documentElement.scrollWidth") == 390
    open_workload(page, "support-chat")
    assert drawn_plots(page) == 6
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_hostile_labels_stay_text(visit, tmp_path):
    request_id = "-x'; touch $(pwned) #"
    records = [call(HOSTILE[0], -20, write=PREFIX), call(HOSTILE[0], 0, write=2 * PREFIX)]
    records[1]["response"]["id"] = request_id
    for text in HOSTILE:
        labels = {"session_id": text, "deployment": text, "team": text}
        records += expiring(text, 30, **labels)[1:] + healthy(text, 2, start=2000, model=text)
    records += expiring("\x1b]0;title\x07", 90)
    summary = run(tmp_path, records)
    assert "\\x1b]0;title\\x07: switch" in summary
    assert "\x1b" not in summary

    page = visit(tmp_path / "out/index.html")
    assert set(HOSTILE) < set(names(page))
    expect(page.get_by_role("link", name="All reports")).to_have_count(1)
    drawn_plots(page)
    expect(page.get_by_role("img", name="Caching pays")).to_contain_text("<a href=")
    open_workload(page, HOSTILE[0])
    first_model = drawn_plots(page)
    page.locator(".model:not([open]) > summary").click()
    assert drawn_plots(page) > first_model
    expect(page.locator("img, svg a")).to_have_count(0)
    commands = [shlex.split(text) for text in page.locator(".misses code").all_inner_texts()]
    assert ["--", request_id] in [command[-2:] for command in commands]


def test_many_workloads_are_folded_and_the_page_says_so(visit, tmp_path, monkeypatch):
    # A lower limit stands in for the longer histories that fill a real page.
    monkeypatch.setattr(page_module, "MAX_BYTES", 5_500_000)
    records = [
        call(f"app-{number}", minute, write=PREFIX + number)
        for number in range(520)
        for minute in (0, 20)
    ]
    run(tmp_path, records)
    assert (tmp_path / "out/index.html").stat().st_size < 5_500_100
    page = visit(tmp_path / "out/index.html")
    expect(page.locator("#workload-table tbody tr")).to_have_count(500)
    other = page.locator("#workload-table tfoot")
    expect(other).to_contain_text("Other (20 smaller workloads)")
    expect(other).to_contain_text("$10.00")  # 40 writes at $0.25
    views = len(names(page))
    assert 0 < views < 60
    expect(page.locator("#workloads")).to_contain_text(f"For any of the other {520 - views}, run")
