"""The other tools: how each is installed, what it is asked, and the totals that it prints."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import click

from .inputs import Logs, Totals
from .measure import Contender

VERSIONS = {
    "ccusage": "20.0.24",
    "kvleak": "0.12.0",
    "cachecanary": "0.4.0",
    "prompt-cache-doctor": "0.2.0",
}


class Peers:
    """Installs each peer on first use, in a folder of its own."""

    def __init__(self, folder: Path, environment: dict[str, str]) -> None:
        self.folder = folder
        self.environment = environment

    def ccusage(self, logs: Logs) -> Contender:
        def totals(output: str) -> Totals:
            names = ("inputTokens", "cacheReadTokens", "cacheCreationTokens", "outputTokens")
            return Totals(None, *map(json.loads(output)["totals"].get, names))

        command = [self.from_npm("ccusage"), "claude", "daily", "--offline", "--json"]
        environment = self.environment | {"CLAUDE_CONFIG_DIR": str(logs.folders[0])}
        return Contender(label("ccusage"), command, environment, logs.totals, totals)

    def kvleak(self, logs: Logs) -> Contender:
        def totals(output: str) -> Totals:
            found = json.loads(output)
            written = found["write_5m"] + found["write_1h"]
            return Totals(found["steps"], found["input"], found["read"], written, found["output"])

        program = self.from_pypi("kvleak", "kvleak")
        command = [program, "--path", logs.folders[0], "--html", "kvleak.html", "--json"]
        return Contender(label("kvleak"), command, self.environment, logs.totals, totals)

    def cachecanary(self, logs: Logs) -> Contender:
        def totals(output: str) -> Totals:
            patterns = (r"over (\d+) calls", r"uncached (\d+)", r"read (\d+)", r"write (\d+)")
            return Totals(*(sum(map(int, re.findall(pattern, output))) for pattern in patterns))

        command = [self.from_pypi("cachecanary", "cachecanary"), "logs", *logs.folders[0].iterdir()]
        return Contender(label("cachecanary"), command, self.environment, logs.totals, totals)

    def prompt_cache_doctor(self, logs: Logs) -> Contender:
        def totals(output: str) -> Totals:
            lines = re.findall(r"^(\w+) \w+ +: ([\d,]+)$", output, re.MULTILINE)
            found = {name: int(number.replace(",", "")) for name, number in lines}
            return Totals(found["requests"], None, found["cached"], None, found["output"])

        name = "prompt-cache-doctor"
        command = [self.from_pypi(name, "pcd"), "analyze", *logs.folders[0].iterdir()]
        command += ["--model", "sonnet"]
        return Contender(label(name), command, self.environment, logs.totals, totals)

    def from_pypi(self, package: str, program: str) -> Path:
        home = self.folder / f"{package}-{VERSIONS[package]}"
        path = home / "bin" / program
        if not path.exists():
            install(sys.executable, "-m", "venv", home)
            install(home / "bin" / "pip", "install", f"{package}=={VERSIONS[package]}")
        return path

    def from_npm(self, package: str) -> Path:
        home = self.folder / f"{package}-{VERSIONS[package]}"
        path = home / "node_modules" / ".bin" / package
        if not path.exists():
            if not shutil.which("npm"):
                raise click.ClickException(f"{package} is installed with npm, which is not on PATH")
            install("npm", "install", "--prefix", home, f"{package}@{VERSIONS[package]}")
        return path


def label(package: str) -> str:
    return f"{package} {VERSIONS[package]}"


def install(*command: str | Path) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise click.ClickException(f"Could not install a peer:\n{result.stderr[-2000:]}")
