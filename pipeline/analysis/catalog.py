"""The views and macros in sql/."""

import re
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from ..schema import Reject, Request, columns
from .literals import literal

SQL_FOLDER = Path(import_module("..sql", __package__).__path__[0])
# These views show a stored row type, and take their column comments from its declaration.
STORED_ROWS = {"requests": Request, "rejects": Reject}

TEXT = re.compile(r"'((?:[^']|'')*)'")
FIRST_COMMENT = re.compile(r"^(?=comment on )", re.MULTILINE)
CREATE_VIEW = re.compile(r"^create or replace view \w+(?= as\b)", re.MULTILINE)
VIEW_COMMENT = re.compile(r"comment on view \w+ is\s+((?:'(?:[^']|'')*'\s*)+);")


@dataclass(frozen=True)
class SqlFile:
    """One view or macro."""

    name: str
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def is_public(self) -> bool:
        return self.path.parent.name != "parts"

    @property
    def definition(self) -> str:
        return FIRST_COMMENT.split(self.text, maxsplit=1)[0]

    @property
    def comments(self) -> str:
        """The file's `comment on` statements, and those that the schema declares."""
        stored = columns(STORED_ROWS[self.name]) if self.name in STORED_ROWS else {}
        return self.text.removeprefix(self.definition) + "".join(
            f'comment on column {self.name}."{name}" is {literal(column.description)};\n'
            for name, column in stored.items()
            if column.sql_type != "struct"
        )


@cache
def sql_files() -> dict[str, SqlFile]:
    """Return every view and macro by name. A numbered file is a step of a job, and neither."""
    paths = sorted(SQL_FOLDER.glob("*/**/*.sql"))
    return {path.stem: SqlFile(path.stem, path) for path in paths if not path.stem[0].isdigit()}


def public_views() -> dict[str, str]:
    """Return the comment of every view that users are meant to query, without creating any."""
    views = {}
    for name, file in sorted(sql_files().items()):
        if file.is_public and (found := VIEW_COMMENT.search(file.text)):
            views[name] = "".join(TEXT.findall(found[1])).replace("''", "'")
    return views


def deferred(sql: str) -> str:
    """Return the SQL with views left unchecked until used. Checking nested views takes seconds."""
    return CREATE_VIEW.sub(r"\g<0> with (defer_binding)", sql)
