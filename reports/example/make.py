"""Make this folder's files from the synthetic sample logs. Needs chromium and the dev extra."""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

EXAMPLE = Path(__file__).resolve().parent
SAMPLE_LOGS = EXAMPLE.parents[1] / "sample_logs"
WIDTH = 1200


def as_example(text, folder):
    """Return the text without this machine's paths, or the age that the logs have today."""
    text = text.replace(sysconfig.get_path("scripts"), "/usr/local/bin").replace(folder, "/srv/llm")
    return re.sub(r"(?m)^.*The newest usage is from.*\n", "", text)


def photograph(page, name, last_part, scale):
    """Save the page from its top to the end of the part that the selector names."""
    part = page.locator(last_part).bounding_box()
    page.set_viewport_size({"width": WIDTH, "height": int(part["y"] + part["height"]) + 32})
    for plot in page.locator(last_part).locator(".plot").all():
        plot.locator(".cartesianlayer").wait_for()
    page.screenshot(path=EXAMPLE / name, scale=scale)


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    command = [sys.executable, "-m", "cachetally", "run", SAMPLE_LOGS]
    summary = subprocess.check_output(command, cwd=folder, encoding="utf-8")
    (EXAMPLE / "summary.txt").write_text(as_example(summary, folder), encoding="utf-8")
    index = Path(folder, "reports/index.html")
    index.write_text(as_example(index.read_text(encoding="utf-8"), folder), encoding="utf-8")

    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
    )
    page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
    page.goto(index.as_uri())
    photograph(page, "screenshot.png", "#changes .finding >> nth=1", "device")
    page.pdf(path=EXAMPLE / "dashboard.pdf", format="A4")
    page.locator("#workload-table").get_by_role("link", name="support-chat").click()
    photograph(page, "workload.png", "#workload-view article", "css")
