"""Providers' usage and cost reports. They sum many calls, so they give bill lines, not requests."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import msgspec
import pyarrow as pa
from msgspec.structs import replace

from ...bills import anthropic, openai
from ...bills.line import NOT_GENERATION, BillLine, Row, moment, plain_name
from ..containers.batch import Block, Rows
from ..containers.lines import as_batches

AWS_SIGNS = ({"lineitemusagestartdate"}, {"chargeperiodstart", "billedcost"})
AWS_MANIFEST_SIGNS = ({"exportarn", "datafiles"}, {"assemblyid", "reportkeys"})
SIGNS = (
    {"data", "hasmore", "nextpage"},
    {"results", "startingat"},
    {"starttime", "endtime", "nummodelrequests"},
    {"starttime", "endtime", "amountvalue"},
    {"usagedateutc"},
    *AWS_SIGNS,
    *AWS_MANIFEST_SIGNS,
)
# A harness's log can have these names too, among others.
OPENAI_BUCKET = {"results", "starttime", "endtime"}
OPENAI_BUCKET_EXTRAS = {"object", "starttimeiso", "endtimeiso"}


def is_report(names: Collection[str]) -> bool:
    """Tell a report by a table's column names, or by the keys of a page or bucket."""
    return _has(names, SIGNS) or set(map(plain_name, names)) - OPENAI_BUCKET_EXTRAS == OPENAI_BUCKET


def _has(names: Collection[str], signs: Sequence[set[str]]) -> bool:
    plain = set(map(plain_name, names))
    return any(sign <= plain for sign in signs)


def bill_lines(blocks: Iterable[Block]) -> list[BillLine]:
    """Read a report. Half of one must not replace a whole one, so any damage raises ValueError."""
    lines: list[BillLine] = []
    for block in blocks:
        for part in [block] if isinstance(block, Rows) else as_batches(block):
            for line, reason in part.damaged:
                raise ValueError(f"line {line} of the report: {reason}")
            rows = part.table if isinstance(part, Rows) else part.records
            try:
                lines += map(_classified, _lines(rows))
            except (msgspec.DecodeError, AttributeError, KeyError, TypeError) as error:
                raise ValueError("the report is damaged, or not in its provider's shape") from error
    return lines


def _lines(batch: pa.Table | Sequence[bytes]) -> Iterator[BillLine]:
    from ...bills.aws import export_lines

    if not isinstance(batch, pa.Table):
        rows: list[Any] = [msgspec.json.decode(record) for record in batch]
        if rows and _has(rows[0], AWS_SIGNS):
            names = {name for row in rows for name in row}
            batch = pa.table({name: [_text(row.get(name)) for row in rows] for name in names})
    if isinstance(batch, pa.Table):
        if _has(batch.column_names, AWS_SIGNS):
            yield from export_lines(batch)
            return
        rows = batch.to_pylist()
    for record in (record for record in rows if not _has(record, AWS_MANIFEST_SIGNS)):
        for row in record.get("data", [record]):
            yield from _row_lines({name.strip().lower(): cell for name, cell in row.items()})


def _text(cell: object) -> str | None:
    return cell if cell is None or isinstance(cell, str) else msgspec.json.encode(cell).decode()


def _row_lines(row: Row) -> Iterator[BillLine]:
    if "usage_date_utc" in row:
        yield from anthropic.console_lines(row)
        return
    if "starting_at" in row:
        provider, read, bounds = "anthropic", anthropic.result_lines, ("starting_at", "ending_at")
    else:
        provider, read, bounds = "openai", openai.result_lines, ("start_time", "end_time")
    start, end = (moment(row, name) for name in bounds)
    if not 0 < (end - start).total_seconds() <= 86400:
        raise ValueError("a period of the report is empty, or longer than a day")
    period = BillLine(f"{provider}_api", provider, None, start, end)
    if "results" in row:
        lines = [line for result in row["results"] for line in read(period, result)]
        if lines or not row["results"]:
            yield replace(period, report=lines[0].report if lines else None)
        yield from lines
    elif "amount_value" in row:  # OpenAI's dashboard flattens each result into a row
        amount = {"value": row["amount_value"] or 0, "currency": row.get("amount_currency")}
        yield from read(period, {**row, "amount": amount})
    else:
        yield from read(period, row)


def _classified(line: BillLine) -> BillLine:
    if line.kind and NOT_GENERATION.search(line.model or ""):
        line = replace(line, kind="other")
    if line.kind == "other":
        return replace(line, model=None, tokens=None)
    return line
