"""Command lines that run as copied, from any folder, and cover what the report covers."""

import datetime
import os
import re
import shlex
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from ..analysis import Warehouse
from ..config import DEFAULT_PATH
from ..store import UNTIMED
from ..terminal import printable

ONE_SECOND = datetime.timedelta(seconds=1)
# Between double quotes a shell leaves all else alone, and SQL's own quotes stay readable.
SPECIAL_IN_QUOTES = re.compile(r'["$`\\!]')
MENTIONED_QUERY = re.compile(r'`cachetally query "([^`"]+)"`')

Options = list[tuple[str, str]]


@dataclass(frozen=True)
class Commands:
    """`filters` and `dates` are the report's as typed. `window` is what its dates came to."""

    program: list[str]
    store: Options
    filters: Options
    dates: Options
    window: Options

    @classmethod
    def of(cls, warehouse: Warehouse, config_path: Path | None) -> "Commands":
        script = Path(sysconfig.get_path("scripts"), "cachetally")
        # With no file to name, a cachetally.toml in the reader's folder would change the figures.
        config = config_path or (DEFAULT_PATH if DEFAULT_PATH.exists() else Path(os.devnull))
        selection = warehouse.selection
        chosen = {
            "workload": selection.workloads,
            "team": selection.teams,
            "provider": selection.providers,
            "model": selection.models,
            "timezone": [selection.timezone] if selection.timezone else [],
        }
        return cls(
            [str(script)] if script.exists() else [sys.executable, "-m", "cachetally"],
            [("store", warehouse.store.location), ("config", os.path.abspath(config))],
            [(name, value) for name, values in chosen.items() for value in values],
            [
                (name, day)
                for name in ("since", "until", "month")
                if (day := getattr(selection, name))
            ],
            _window(warehouse),
        )

    def line(self, name: str, *arguments: str, options: Options | None = None) -> str:
        flags = [
            f"--{key}={value}".removesuffix("=") for key, value in self.store + (options or [])
        ]
        is_like_option = any(argument.startswith("-") for argument in arguments)
        rest = [*flags, "--", *arguments] if is_like_option else [*arguments, *flags]
        return " ".join(map(_quoted, [*self.program, name, *rest]))

    def query(self, sql: str) -> str:
        return self.line("query", " ".join(sql.split()), options=self.window + self.filters)

    def report(self, without: str, *options: tuple[str, str]) -> str:
        """Return the command for this report with one option left out, and others added."""
        kept = [option for option in self.window + self.filters if option[0] != without]
        return self.line("report", options=[*options, *kept])

    def completed(self, text: str) -> str:
        """Return a sentence whose commands, between backticks, are whole."""
        return MENTIONED_QUERY.sub(lambda found: f"`{self.query(found[1])}`", text)


def _window(warehouse: Warehouse) -> Options:
    """Pin the end too, so that a command gives the same figures after later nights."""
    window, scope = warehouse.window, warehouse.scope
    if not scope.span:
        return []
    until = window.until or scope.span[1].replace(microsecond=0) + ONE_SECOND
    first_at = min([scope.span[0], *(day.first_at for day in scope.timed_days.values())])
    options = []
    if window.since and first_at < window.since:
        options.append(("since", f"{window.since.isoformat()}Z"))
    if not window.since or window.since < until:
        options.append(("until", f"{until.isoformat()}Z"))
    if window.has_untimed and UNTIMED in warehouse.snapshot.days:
        options.append(("untimed", ""))
    return options


def _quoted(word: str) -> str:
    word = printable(word)
    return f'"{word}"' if "'" in word and not SPECIAL_IN_QUOTES.search(word) else shlex.quote(word)
