import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.report.traffic import invoke

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="session")
def sample_store(tmp_path_factory, sample_logs):
    """A folder with the sample logs' store/ and out/."""
    folder = tmp_path_factory.mktemp("samples")
    invoke(folder, "run", sample_logs, "--out", folder / "out")
    return folder


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if not path:
        missing = pytest.fail if os.environ.get("CACHETALLY_REQUIRE_BROWSER") else pytest.skip
        missing("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(browser):
    """Open a dashboard. Any console message, error, dialog or further request fails the test."""
    trouble = []

    def open_page(path, width=1280, **options):
        page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        page.set_default_timeout(20_000)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(str(error)))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url.startswith("file:") or trouble.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert trouble == []
