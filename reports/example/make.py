"""Make this folder's files from the synthetic sample logs. Needs chromium and the dev extra."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

EXAMPLE = Path(__file__).resolve().parent
SAMPLE_LOGS = EXAMPLE.parents[1] / "sample_logs"
WIDTH = 1200


def photograph(page, name, last_part, scale):
    """Save the page from its top to the end of the part that the selector names."""
    part = page.locator(last_part).bounding_box()
    page.set_viewport_size({"width": WIDTH, "height": int(part["y"] + part["height"]) + 32})
    for plot in page.locator(f"{last_part} .plot").all():
        plot.locator(".cartesianlayer").wait_for()
    page.screenshot(path=EXAMPLE / name, scale=scale)


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    command = [sys.executable, "-m", "cachetally", "run", SAMPLE_LOGS]
    summary = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    (EXAMPLE / "summary.txt").write_bytes(summary)

    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
    )
    page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5)
    page.goto(Path(folder, "reports/index.html").as_uri())
    photograph(page, "screenshot.png", "#money", "device")
    page.pdf(path=EXAMPLE / "dashboard.pdf", format="A4")
    page.locator("#workload-table").get_by_role("link", name="contract-review").click()
    photograph(page, "workload.png", "#workload-view article", "css")
