"""The views and macros in sql/, and which of them a piece of SQL refers to."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from ..schema import Reject, Request, columns
from .literals import literal

SQL_FOLDER = Path(import_module("..sql", __package__).__path__[0])
# These views show a stored row type, and take their column comments from its declaration.
STORED_ROWS = {"requests": Request, "rejects": Reject}

TOKEN = re.compile(r"--[^\n]*|/\*.*?\*/|'(?:[^']|'')*'|\"(?:[^\"]|\"\")*\"|\w+|[(),.;]", re.DOTALL)
QUALIFIER = re.compile(r"\b(memory\.)?main\.|\bmemory\.")
FIRST_COMMENT = re.compile(r"^(?=comment on )", re.MULTILINE)
CREATE_VIEW = re.compile(r"^create or replace view \w+(?= as\b)", re.MULTILINE)
VIEW_COMMENT = re.compile(r"comment on view \w+ is\s+((?:'(?:[^']|'')*'\s*)+);")
BEFORE_TABLE = {
    "from",
    "join",
    "describe",
    "desc",
    "summarize",
    "show",
    "table",
    "pivot",
    "unpivot",
}
AFTER_TABLES = {"select", "where", "group", "order", "having", "window", "qualify", ";"}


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
            pieces = [piece[1:-1].replace("''", "'") for piece in TOKEN.findall(found[1])]
            views[name] = "".join(pieces)
    return views


def deferred(sql: str) -> str:
    """Return the SQL with views left unchecked until used. Checking nested views takes seconds."""
    return CREATE_VIEW.sub(r"\g<0> with (defer_binding)", sql)


def references(sql: str, known: Collection[str]) -> list[str]:
    """Return the known names that SQL uses as a table or calls as a macro.

    Columns and CTEs often share a view's name (`requests`, `misses`), and creating a view that is
    not needed can cost a whole derivation.
    """
    words = [
        token.strip("\"'")
        for token in TOKEN.findall(QUALIFIER.sub("", sql.lower()))
        if not token.startswith(("--", "/*"))
    ]
    found: dict[str, None] = {}
    shadowed: set[str] = set()
    # One entry per open bracket: whether it is in a list of tables, and the CTE that it defines.
    brackets: list[tuple[bool, str | None]] = []
    is_in_tables = False
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        if before == "from" and words[index - 2] == "distinct":
            before = ""
        if word == "(":
            ahead = [part for part in words[max(index - 4, 0) : index] if part != "materialized"]
            brackets.append((is_in_tables, ahead[-2] if ahead[-1:] == ["as"] else None))
            is_in_tables = before in (*BEFORE_TABLE, "query_table") or before in known
        elif word == ")" and brackets:
            is_in_tables, cte = brackets.pop()
            shadowed.add(cte or "")
        elif word in BEFORE_TABLE - {"desc"} and before != "distinct":
            is_in_tables = True
        elif word in AFTER_TABLES:
            is_in_tables = False
            if word == ";":
                shadowed.clear()
        elif word in known and word not in shadowed:
            is_called = words[index + 1 : index + 2] == ["("]
            is_listed = is_in_tables and before in (",", "(")
            if is_called or is_listed or before in BEFORE_TABLE:
                found[word] = None
    return list(found)
