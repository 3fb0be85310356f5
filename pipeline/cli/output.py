"""Prints rows for people (table, markdown) or for programs (json, csv)."""

import csv
import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import click

from ..terminal import printable

Row = Sequence[Any]

FORMATS = ("table", "json", "csv", "markdown")
# Columns are as wide as these first rows need, so that a long result can stream.
MEASURED_ROWS = 1000
# An unnamed column keeps its unit through these functions, as in sum(saved_usd).
SAME_UNIT = r"(?:(?:sum|min|max|avg|median|round)\()*(?:\w+[._])?(?:{})(?:, \d|\))*"
DOLLARS = re.compile(SAME_UNIT.format(r"usd(?:_\w+)?"))
SHARE = re.compile(SAME_UNIT.format(r"hit_rate(?:_before|_after)?|share(?:_\w+)?|error"))
NOT_A_QUANTITY = re.compile(r"(^|_)(id|hash|line|year)\b")
FORMULA_START = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])")

format_option = click.option(
    "--format",
    "output_format",
    type=click.Choice(FORMATS),
    default="table",
    show_default=True,
    help="How to print the rows.",
)


def print_rows(columns: Sequence[str], rows: Iterable[Row], output_format: str) -> None:
    """Write rows to standard output in one of `FORMATS`."""
    printers: dict[str, Callable[[Sequence[str], Iterable[Row]], None]] = {
        "table": _print_table,
        "json": _print_json,
        "csv": _print_csv,
        "markdown": _print_markdown,
    }
    printers[output_format](columns, rows)
    sys.stdout.flush()


def readable(column: str, value: Any) -> str:
    """Return a value as people read it. The column's name says if it is dollars or a share."""
    if value is None:
        return "-"
    if not _is_number(value) or not math.isfinite(value) or NOT_A_QUANTITY.search(column):
        return printable(_as_text(value))
    if DOLLARS.fullmatch(column):
        decimals = 2 if abs(value) >= 1 or not value else 4 if abs(value) >= 0.001 else 6
        return f"{'-' if round(value, decimals) < 0 else ''}${abs(value):,.{decimals}f}"
    if isinstance(value, int):
        return f"{value:,}"
    if SHARE.fullmatch(column):
        return f"{value:.1%}"
    return f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 else f"{value:.3g}"


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _as_text(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        import msgspec

        return msgspec.json.encode(value, enc_hook=str).decode()
    return str(value)


def _numeric_columns(columns: Sequence[str], rows: Sequence[Row]) -> list[bool]:
    return [any(_is_number(row[index]) for row in rows) for index in range(len(columns))]


def _print_table(columns: Sequence[str], rows: Iterable[Row]) -> None:
    from rich.cells import cell_len

    rows = iter(rows)
    measured = list(islice(rows, MEASURED_ROWS))
    header = [printable(column) for column in columns]
    cells = [list(map(readable, columns, row)) for row in measured]
    widths = [max(map(cell_len, column)) for column in zip(header, *cells, strict=True)]
    layout = list(zip(widths, _numeric_columns(columns, measured), strict=True))
    rest = (list(map(readable, columns, row)) for row in rows)
    for line in chain([header, ["-" * width for width in widths]], cells, rest):
        padded = []
        for text, (width, is_numeric) in zip(line, layout, strict=True):
            padding = " " * (width - cell_len(text))
            padded.append(padding + text if is_numeric else text + padding)
        print("  ".join(padded).rstrip())


def _print_markdown(columns: Sequence[str], rows: Iterable[Row]) -> None:
    def print_line(cells: Iterable[str]) -> None:
        print("|", " | ".join(MARKDOWN_SYNTAX.sub(r"\\\g<0>", cell) for cell in cells), "|")

    rows = iter(rows)
    measured = list(islice(rows, MEASURED_ROWS))
    print_line(map(printable, columns))
    print_line("---:" if numeric else "---" for numeric in _numeric_columns(columns, measured))
    for row in chain(measured, rows):
        print_line(map(readable, columns, row))


def _print_json(columns: Sequence[str], rows: Iterable[Row]) -> None:
    import msgspec

    encoder = msgspec.json.Encoder(enc_hook=str, decimal_format="number")
    keys: list[str] = []
    for column in columns:
        while column in keys:
            column += "_1"
        keys.append(column)
    separator = b"\n"
    sys.stdout.buffer.write(b"[")
    for row in rows:
        sys.stdout.buffer.write(separator + encoder.encode(dict(zip(keys, row, strict=True))))
        separator = b",\n"
    sys.stdout.buffer.write(b"\n]\n")


def _print_csv(columns: Sequence[str], rows: Iterable[Row]) -> None:
    shown = printable if sys.stdout.isatty() else str

    def cell(value: Any) -> Any:
        if value is None or type(value) in (int, float, Decimal):
            return value
        text = _as_text(value)
        # Spreadsheets run a cell that starts like a formula, and take an apostrophe to mean text.
        return shown(f"'{text}" if FORMULA_START.match(text) else text)

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerows(map(cell, row) for row in chain([columns], rows))
