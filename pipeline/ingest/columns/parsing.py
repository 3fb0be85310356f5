"""JSON and tables to one column for each path that a format wants.

DuckDB first lists the keys that a batch has, and then extracts those that matter. So a key is
found in any spelling and in however few records, and absent ones cost nothing.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

import duckdb
import msgspec
import polars as pl
import pyarrow as pa

from ..containers.syntax import NOT_JSON
from ..formats.event_streams import assemble
from ..paths import fold

# For each folded path, its columns by the paths as logged.
Columns = dict[str, dict[str, pl.Series]]
Keys = tuple[str, ...]

SAMPLED_ROWS = 16
event_data = re.compile(r"^data: ?(\{.*\})\s*$", re.MULTILINE).findall


class Wanted:
    """The folded paths to extract."""

    def __init__(
        self,
        leaves: Iterable[str],
        wholes: Iterable[str],
        streams: Iterable[str],
        in_usage: Callable[[str], tuple[bool, bool]],
    ) -> None:
        # Objects that are kept as JSON text, and responses that may be the events of a stream.
        self.wholes, self.streams = set(wholes), set(streams)
        self.leaves = set(leaves) | self.wholes
        self.branches = {path for leaf in self.leaves for path in parents(leaf)}
        self.in_usage = cache(in_usage)

    def is_leaf(self, path: str) -> bool:
        return path in self.leaves or self.in_usage(path)[0]

    def is_branch(self, path: str) -> bool:
        return path in self.branches or self.in_usage(path)[1]


def parents(path: str) -> Iterator[str]:
    return (path[:end] for end, letter in enumerate(path) if letter == ".")


@cache
def engine() -> duckdb.DuckDBPyConnection:
    """Return a connection with as many threads as polars has, which is one in a pool's worker."""
    settings = {"autoinstall_known_extensions": False, "threads": pl.thread_pool_size()}
    return duckdb.connect(config=settings)  # type: ignore[arg-type]


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def select(table: pa.Table, columns: str, distinct: bool = False) -> pa.Table:
    with engine().cursor() as cursor:
        rows = cursor.execute("set enable_progress_bar = false").from_arrow(table).project(columns)
        return (rows.distinct() if distinct else rows).to_arrow_table()


class Parser:
    """Gathers the columns of one batch."""

    def __init__(self, wanted: Wanted) -> None:
        self.wanted = wanted
        self.columns: Columns = {}

    def take_json(self, texts: pa.ChunkedArray, logged: str = "") -> None:
        """Take the members of a column of JSON. Text that is not valid has none."""
        table = pa.table({"j": texts})
        try:
            self.extract(table, logged)
        except duckdb.InvalidInputException:
            self.extract(select(table, "if(json_valid(j), j, null) as j"), logged)

    def extract(self, table: pa.Table, logged: str) -> None:
        prefix = f"{logged}." if logged else ""
        objects: dict[Keys, bool] = {(): True}
        if len(table) > SAMPLED_ROWS * SAMPLED_ROWS:
            self.find_keys(table.slice(0, SAMPLED_ROWS), prefix, objects)
        leaves = self.find_keys(table, prefix, objects)
        columns = [f"from_json(j, {quoted(encoded(tree))})" for tree in trees(leaves)]
        steps = (path.removeprefix(fold(prefix)) for path in self.wanted.leaves if prefix)
        indexes = {step for path in steps if (step := path.partition(".")[0]).isdigit()}
        if indexes:
            members = ", ".join(f"'{index}': j ->> '$[{index}]'" for index in indexes)
            columns.append(f"{{{members}}}")
        if columns:
            for column in select(table, ", ".join(columns)).columns:
                self.take_members(column, prefix)

    def find_keys(self, table: pa.Table, prefix: str, objects: dict[Keys, bool]) -> list[Keys]:
        """Return the keys to extract. `objects` gains each branch, and whether it is always one."""
        leaves: dict[Keys, None] = {}
        listed = 0
        while listed < len(objects):
            listed, branches = len(objects), [keys for keys in objects if objects[keys]]
            pointers = ", ".join(quoted(pointer(keys)) for keys in branches)
            for shape in select(table, f"json_keys(j, [{pointers}])", distinct=True)[0].to_pylist():
                for branch, names in zip(branches, shape or (), strict=False):
                    if names == [] and branch:
                        objects[branch] = False
                    for keys in ((*branch, name) for name in names or () if name.isprintable()):
                        path = fold(prefix + ".".join(keys))
                        if self.wanted.is_branch(path):
                            objects.setdefault(keys, path not in self.wanted.wholes)
                        elif self.wanted.is_leaf(path):
                            leaves[keys] = None
        # A branch that is ever a string or a list is taken as text, and then parsed by itself.
        texts = [keys for keys in objects if not objects[keys]]
        return [
            keys
            for keys in (*leaves, *texts)
            if not any(keys[:depth] in texts for depth in range(1, len(keys)))
        ]

    def take_members(self, column: pa.ChunkedArray, prefix: str) -> None:
        for field, member in zip(column.type, column.flatten(), strict=True):
            self.take(member, prefix + field.name)

    def take(self, column: pa.ChunkedArray, logged: str) -> None:
        """Take a column of any type, and what is wanted inside it."""
        path, wanted = fold(logged), self.wanted
        is_branch = wanted.is_branch(path)
        if column.null_count == len(column) or not (is_branch or wanted.is_leaf(path)):
            return
        if pa.types.is_struct(column.type) and path not in wanted.wholes:
            self.take_members(column, f"{logged}.")
            return
        if pa.types.is_nested(column.type):
            column = select(pa.table({"j": column}), "to_json(j)::varchar")[0]
        values = pl.Series(column)
        if values.dtype in (pl.Categorical, pl.Enum, pl.Binary):
            values = values.cast(pl.String, strict=False)
        self.columns.setdefault(path, {})[logged] = values
        if values.dtype != pl.String:
            return
        if path in wanted.streams:
            values = with_streams_assembled(values)
        if is_branch or "token" in path:
            is_json = values.str.starts_with("{")
            if is_branch:
                is_json |= values.str.starts_with("[")
            if is_json.any():
                texts = values.set(~is_json.fill_null(False), None)
                self.take_json(pa.chunked_array([texts.to_arrow()]), logged)


def pointer(keys: Keys) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)


def trees(leaves: list[Keys]) -> list[dict[str, Any]]:
    """Arrange keys for `from_json`, which cannot take two that differ only in case at once."""
    found: list[tuple[dict[str, Any], dict[str, str]]] = []
    for keys in leaves:
        paths = [pointer(keys[: depth + 1]) for depth in range(len(keys))]
        fitting = (each for each in found if all(each[1].get(p.lower(), p) == p for p in paths))
        if (fit := next(fitting, None)) is None:
            found.append(fit := ({}, {}))
        tree, spellings = fit
        spellings.update((path.lower(), path) for path in paths)
        for key in keys[:-1]:
            tree = tree.setdefault(key, {})
        tree[keys[-1]] = "VARCHAR"
    return [tree for tree, _ in found]


def encoded(value: object) -> str:
    return msgspec.json.encode(value).decode()


def with_streams_assembled(texts: pl.Series) -> pl.Series:
    rows = texts.str.contains(r"^\s*(\[\s*\{|data:|event:)").arg_true()
    responses = [encoded(assemble(events_in(text))) for text in texts.gather(rows)]
    return texts.clone().scatter(rows, responses) if responses else texts


def events_in(text: str) -> list[Any]:
    """Return the events of a stream that was logged as a list, or as server-sent events."""
    try:
        if text.lstrip().startswith("["):
            return msgspec.json.decode(text, type=list[Any])
        return list(map(msgspec.json.decode, event_data(text)))
    except NOT_JSON:
        return []
