"""The dashboard in headless Chromium. `visit` fails a test on any console message or request."""

import json
import re
import shlex
import subprocess
from urllib.parse import unquote, urlsplit

import plotly.graph_objects as go
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from cachetally.report import page as page_module
from cachetally.report.plotting import BASE_LAYOUT
from tests.report.traffic import PREFIX, call, expiring, healthy, invoke, run

HOSTILE = [
    "</script><script>alert(1)</script>",
    '<a href="https://example.com">x</a>',
    "\"'><img src=x onerror=alert(2)>",
    "{{7*7}}%{x}<!--links-->&a+b",
]
ROWS = "#workload-table tbody tr:visible"


@pytest.fixture
def samples(sample_store):
    return sample_store / "out/index.html"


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
    page.locator("#workload-table").get_by_role("link", name=name, exact=True).click()
    # The view comes with the hashchange event, after the click has returned.
    expect(page.locator("#workload-view h1")).to_be_visible()
    return page.locator("#workload-view")


def names(page):
    return page.locator(f"{ROWS} th a").all_inner_texts()


def test_every_figure_is_a_valid_plotly_figure(samples):
    specs = re.findall(r'<script type="application/json">(.*?)</script>', samples.read_text())
    assert len(specs) > 30
    go.Layout(BASE_LAYOUT)
    for spec in specs:
        assert go.Figure(json.loads(spec)).data


def test_the_first_screen_answers_with_the_views_figures(visit, samples, sample_store):
    page = visit(samples)
    (views,) = rows_of(
        sample_store,
        """select
            (select sum(saved_usd) from costs) as saved,
            (select sum(saving_usd) from findings
             where confidence = 'firm' and kind != 'too_small') as possible,
            (select sum(lost_usd) from misses) as lost""",
    )
    shown = [number(text) for text in page.locator(".stats .value").all_inner_texts()[:3]]
    assert shown == pytest.approx(list(views.values()), abs=0.5)
    expect(page.locator(".primer")).to_contain_text(re.compile("prefix.*TTL.*miss"))
    actions = page.locator(".answers .finding")
    expect(actions).to_have_count(3)
    expect(actions.first).to_be_in_viewport(ratio=1)
    expect(actions.first).to_contain_text("catalog-sync")
    expect(actions.nth(1)).to_contain_text(re.compile("began on 22 Dec.*likely range"))
    expect(page.locator(".answers")).to_contain_text("price-watch was fixed on 15 Dec")
    assert drawn_plots(page) >= 4


def test_the_table_sorts_searches_and_opens_a_workload_by_keyboard(visit, samples, sample_store):
    page = visit(samples)
    saved = rows_of(
        sample_store, "select workload from spend group by all order by sum(saved_usd), workload"
    )
    header = page.locator("#workload-table").get_by_role("button", name="Saved", exact=True)
    header.press("Enter")
    header.press("Enter")
    assert names(page)[:-2] == [row["workload"] for row in saved[:-2]]
    assert set(names(page)[-2:]) == {"faq-bot", "model-trial"}  # unknown, so last

    page.get_by_role("searchbox").fill("ELSEWHERE")
    assert names(page) == ["contract-review"]
    page.locator(f"{ROWS} a").press("Enter")
    expect(page.locator("#workload-view h1")).to_be_focused()
    expect(page.locator("#overview")).to_be_hidden()
    assert drawn_plots(page) == 3
    expect(page.locator("#workload-view")).to_contain_text("over 3 deployments")
    expect(page.get_by_role("row", name="same deployment")).to_contain_text("✕ no")


@pytest.mark.parametrize("workload", ["support-chat", "eval-runner"])
def test_no_panel_argues_with_a_fix(visit, samples, workload):
    view = open_workload(visit(samples), workload)
    settings = view.locator("figure", has_text="The plan keeps today's cache setting")
    costs = [number(text) for text in settings.locator("td.number").all_inner_texts()]
    planned = number(settings.locator("tr", has_text="The plan").locator(".number").inner_text())
    _, possible, *_ = map(number, view.locator(".stats .value").all_inner_texts()[:3])
    bill = number(re.search(r"was (\S+)\.", view.locator(".stats .note").first.inner_text())[1])
    assert planned == pytest.approx(bill - possible, abs=1)
    assert planned < 1.05 * min(costs)
    expect(view.get_by_role("row", name="same deployment")).to_contain_text("not known")
    cause = view.locator("tbody th").first.inner_text().splitlines()[0].lower()
    expect(view.locator("h3", has_text="Where it lost most")).to_contain_text(cause)


def test_a_workloads_tab_and_address_name_it_and_an_unknown_one_says_so(visit, samples):
    page = visit(samples)
    title = page.title()
    open_workload(page, "support-chat")
    assert page.url.endswith("#workload/support-chat")
    page.reload()
    expect(page).to_have_title("support-chat · cachetally")
    page.get_by_role("link", name="All workloads").press("Enter")
    expect(page.locator("#workloads")).to_be_in_viewport()
    expect(page).to_have_title(title)
    for address in ("#workload/gone", "#w-0123456789ab", "#workload/%E0%A4%A"):
        page.goto(samples.as_uri() + address)
        expect(page.locator("#workload-view")).to_contain_text(
            "no workload or section of that name"
        )


def test_back_closes_the_dialog_and_closing_it_leaves_no_step_behind(visit, samples):
    page = visit(samples)
    view, dialog = open_workload(page, "catalog-sync"), page.locator("dialog")
    view.locator("[data-command]").first.click()
    expect(dialog).to_contain_text("catalog-sync")
    page.go_back()
    expect(dialog).to_be_hidden()
    expect(view).to_contain_text("catalog-sync")
    view.locator("[data-command]").first.click()
    page.keyboard.press("Escape")
    page.wait_for_function("() => history.state === null")
    page.go_back()
    expect(page.locator("#overview")).to_be_visible()


def test_the_theme_survives_a_reload_and_reaches_the_list_of_reports(browser, samples):
    # Browsers promise to share storage between the pages of a site, but not between local files.
    page = browser.new_page(color_scheme="dark")
    page.route("**", lambda route: route.fulfill(path=unquote(urlsplit(route.request.url).path)))
    page.goto(samples.as_uri().replace("file://", "http://127.0.0.1"))
    background = "getComputedStyle(document.body).backgroundColor"
    assert page.evaluate(background) == "rgb(21, 24, 28)"
    page.get_by_role("button", name="light and dark").click()
    page.reload()
    assert page.evaluate(background) == "rgb(252, 252, 251)"
    page.get_by_role("link", name="All reports").click()
    expect(page.locator("h1")).to_have_text("1 report")
    assert page.evaluate(background) == "rgb(252, 252, 251)"
    page.context.close()


def test_a_phone_shows_every_column_and_cuts_no_figure(visit, samples):
    page = visit(samples, width=390)
    is_whole = """cells => cells.every((cell) => {
        const range = document.createRange();
        range.selectNode(cell.firstChild);
        const [line, more] = range.getClientRects();
        return !more && line.right <= Math.min(390, cell.getBoundingClientRect().right + 1);
    })"""
    expect(page.locator("#workload-table thead th:visible")).to_have_count(8)
    expect(page.locator(ROWS).first.locator("td:visible")).to_have_count(7)
    for step in ("overview", "workload", "history"):
        if step == "workload":
            open_workload(page, "support-chat")
        elif step == "history":
            page.get_by_role("link", name="All reports").click()
            expect(page.locator("td.number")).to_have_count(4)
        drawn_plots(page)
        assert page.locator("td.number:visible").evaluate_all(is_whole), step
        assert page.evaluate("document.documentElement.scrollWidth") == 390, step


def test_hostile_labels_stay_text(visit, tmp_path):
    request_id = "-x';touch$(pwned)#"
    records = [call(HOSTILE[0], -20, write=PREFIX), call(HOSTILE[0], 0, write=2 * PREFIX)]
    records[1]["response"]["id"] = request_id
    for text in HOSTILE:
        labels = {"session_id": text, "deployment": text, "team": text}
        records += expiring(text, 30, **labels)[1:] + healthy(text, 2, start=2000, model=text)
    records += expiring("\x1b]0;title\x07", 90)
    assert "\x1b" not in run(tmp_path, records)

    page = visit(tmp_path / "out/index.html")
    stored = {row["workload"] for row in rows_of(tmp_path, "select distinct workload from spend")}
    assert len(stored) == 5
    assert any("<" in name for name in stored)
    assert set(page.locator(f"{ROWS} th a").all_text_contents()) == stored
    expect(page.get_by_role("link", name="All reports")).to_have_count(1)
    commands = []
    for link in page.locator(f"{ROWS} th a").all():
        link.click()
        expect(page.locator("#workload-view .stats")).to_be_visible()
        drawn_plots(page)
        expect(page.locator("img, svg a")).to_have_count(0)
        commands += map(shlex.split, page.locator(".misses code").all_inner_texts())
        page.go_back()
    assert ["--", request_id] in [command[-2:] for command in commands]


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """520 workloads whose long names differ only in the middle."""
    folder = tmp_path_factory.mktemp("crowded")
    records = [
        call(f"{'platform-' * 5}n{number}-{'service-' * 5}eu", minute, write=PREFIX + number)
        for number in range(520)
        for minute in (0, 20)
    ]
    with pytest.MonkeyPatch.context() as patch:
        # A lower limit stands in for the longer histories that fill a real page.
        patch.setattr(page_module, "MAX_BYTES", 5_800_000)
        run(folder, records)
    return folder / "out/index.html"


def test_search_finds_folded_workloads_and_the_middles_of_names(visit, crowded, tmp_path):
    assert crowded.stat().st_size < 5_800_200
    page = visit(crowded)
    assert len(set(names(page))) == 500
    expect(page.locator("#workload-table tfoot")).to_contain_text("20 workloads more")
    expect(page.locator("#workload-table tfoot")).to_contain_text("$10.00")  # 40 writes at $0.25
    page.get_by_role("searchbox").fill("-n7-")
    expect(page.get_by_role("status")).to_have_text("1 of 520 match")
    expect(page.locator(ROWS)).to_contain_text("$0.50")
    page.locator(f"{ROWS} a").click()
    expect(page.locator("#workload-view")).to_contain_text("This command writes one")
    command = page.locator("#workload-view code").inner_text()
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, check=True)
    assert "2 requests" in done.stdout.decode()


@pytest.mark.parametrize("width", [1280, 390])
def test_focus_is_never_hidden_under_a_sticky_row(visit, crowded, width):
    page = visit(crowded, width=width)
    is_on_top = """() => {
        const box = document.activeElement.getClientRects()[0];
        const top = document.elementFromPoint(box.x + 2, box.y + box.height / 2);
        return top === document.activeElement;
    }"""
    page.locator(f"{ROWS} a").first.focus()
    for key in ["Tab"] * 20 + ["Shift+Tab"] * 20:
        page.keyboard.press(key)
        assert page.evaluate(is_on_top)


def test_paper_has_every_chart_and_a_tables_headings_on_each_sheet(visit, crowded, tmp_path):
    page = visit(crowded)
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    expect(page.locator(".plot:not(.js-plotly-plot)")).to_have_count(0)
    sheets = [sheet.extract_text() for sheet in PdfReader(tmp_path / "page.pdf").pages]
    with_rows = [text for text in sheets if text.count("$0.50") > 3]
    assert len(with_rows) > 5
    assert all("Input bill" in text for text in with_rows)
