"""Bedrock's rows in AWS Cost and Usage Reports and in FOCUS exports."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..parameters import value
from .line import (
    ONE_DAY,
    BillLine,
    Row,
    account_of,
    dollars,
    kind_of,
    midnight,
    moment,
    number,
    plain_name,
    word,
)

# Each field's columns in CUR and in FOCUS, in lower case and without punctuation. A row's field is
# the first of them that has a value.
COLUMNS = {
    "start": ("lineitemusagestartdate", "chargeperiodstart"),
    "charge_type": ("lineitemlineitemtype", "chargecategory"),
    "usage_type": ("lineitemusagetype", "xusagetype", "skumeter"),
    "product": ("productproductname", "product", "servicename"),
    "account": ("lineitemusageaccountid", "subaccountid"),
    "unit": ("consumedunit", "pricingunit"),
    "currency": ("lineitemcurrencycode", "billingcurrency"),
    "quantity": ("lineitemusageamount", "consumedquantity"),
    "cost": ("lineitemnetunblendedcost", "lineitemunblendedcost", "billedcost"),
    "list_cost": ("pricingpublicondemandcost", "listcost"),
}
REQUIRED = ("start", "usage_type", "quantity", "cost")
AMOUNTS = ("quantity", "cost", "list_cost")
TOKENS = r"(?i)(?:^|[-_:])((?:cache[-_]?(?:read|write)|input|output|response)[\w-]*?token.*)"
# What each kind of token usually costs, as a multiple of plain input.
MULTIPLES = {"uncached": 1.0, "read": 0.1, "output": 4.0}
WRITE_MULTIPLE = 1.5


def export_lines(table: pa.Table) -> Iterator[BillLine]:
    """Read some rows of an export, most of which are about other services."""
    table = table.rename_columns([plain_name(name) for name in table.column_names])
    for field in REQUIRED:
        if not set(COLUMNS[field]) & set(table.column_names):
            raise ValueError(f"the AWS export has no column for the {field.replace('_', ' ')}")
    is_usage = pc.match_substring(_field(table, "charge_type"), "usage", ignore_case=True)
    used = table.filter(is_usage.fill_null(True))
    # Any service's rows show which days the export covers.
    for start in _field(used, "start").unique().drop_null().to_pylist():
        yield _period({"start": start})
    may_be_bedrock = pc.or_kleene(
        pc.match_substring(_field(used, "usage_type"), "token", ignore_case=True),
        pc.match_substring(_field(used, "product"), "bedrock", ignore_case=True),
    )
    rows = used.filter(may_be_bedrock)
    fields = {name: _field(rows, name) for name in COLUMNS}
    if fields["cost"].null_count:
        raise ValueError("a row of the AWS export has no cost")
    try:
        fields |= {name: fields[name].cast(pa.float64()) for name in AMOUNTS}
    except pa.ArrowInvalid:
        raise ValueError("a quantity or cost in the AWS export is not a number") from None
    keys = [name for name in COLUMNS if name not in AMOUNTS]
    sums = pa.table(fields).group_by(keys).aggregate([(name, "sum") for name in AMOUNTS])
    yield from filter(None, map(_line, sums.to_pylist()))


def _field(table: pa.Table, field: str) -> pa.ChunkedArray:
    """Return a field as text, whatever types the file gave its columns."""
    choices = [pa.chunked_array([pa.nulls(len(table), pa.string())])]
    for name in (name for name in COLUMNS[field] if name in table.column_names):
        column = table[name]
        if pa.types.is_map(column.type):
            column = pc.map_lookup(column, "product_name", "first")
        elif pa.types.is_struct(column.type):
            column = pc.struct_field(column, "product_name")
        elif name == "product":
            found = pc.extract_regex(column.cast(pa.string()), r'"product_name": ?"(?P<name>[^"]*)')
            column = pc.struct_field(found, "name")
        text = column.cast(pa.string())
        choices.append(pc.if_else(pc.equal(text, ""), None, text))
    return pc.coalesce(*choices)


def _period(row: Row) -> BillLine:
    day = midnight(moment(row, "start"))
    return BillLine("aws", "bedrock", "cost", day, day + ONE_DAY)


def _line(row: Row) -> BillLine | None:
    usage_type, product = row["usage_type"] or "", row["product"] or ""
    found = re.search(TOKENS, usage_type)
    is_marketplace = "MP:" in usage_type or "Edition" in product
    if "bedrock" not in product.lower() and not (found and (is_marketplace or not product)):
        return None
    line = replace(
        _period(row),
        kind="other",
        account=account_of(row["account"]),
        usd=dollars(row, "cost_sum", row["currency"]),
        list_usd=number(row, "list_cost_sum"),
    )
    # Reserved capacity is sold in tokens per minute.
    if not found or not (kind := kind_of(found[1])) or re.search(r"(?i)reserved|tpm", usage_type):
        return line
    named = (
        re.sub(r"\(.*|^Amazon Bedrock.*", "", product)
        if is_marketplace
        else usage_type[: found.start()]
    )
    variant = found[1].lower()
    tier = re.search(r"batch|flex|priority", variant)
    return replace(
        line,
        kind=kind,
        model=_model(named),
        tier=tier[0] if tier else None,
        geo="global" if "global" in variant else None,
        is_long=bool(re.search(r"lctx|long", variant)),
        tokens=_tokens(row, kind, 1_000_000 if is_marketplace else 1000),
    )


def _model(name: str) -> str | None:
    """Return an id for "Claude Haiku 4.5", "USE1-Claude4.6Opus" or "USE1-Nova2.0Lite"."""
    name = re.sub(r"^[A-Z]{2,4}\d?-(?=[A-Za-z])|-mantle$| v\d+ *$", "", name)
    name = re.sub(r"^[a-z]+\.(?=[a-z])", "", name)
    name = re.sub(
        r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=[A-Z][a-z])|(?:(?<=Claude)|(?<=Nova))(?=\d)", "-", name
    )
    name = re.sub(r"[ -]+", "-", re.sub(r"(?<=\d)\.0", "", name).strip().lower())
    if name.startswith("claude"):
        name = re.sub(r"^claude-([4-9][\d-]*)-([a-z]+)", r"claude-\2-\1", name.replace(".", "-"))
    return word(name)


def _tokens(row: Row, kind: str, usual_unit: float) -> int:
    """Return a row's tokens. Where its unit is only "Units", the price of one shows its size."""
    quantity, usd = number(row, "quantity_sum") or 0, row["list_cost_sum"] or row["cost_sum"]
    stated = re.match(r"(?i)(1 ?m|million|1,?000,?000)|(1 ?k|thousand|1,?000)", row["unit"] or "")
    if stated:
        return round(quantity * (1_000_000 if stated[1] else 1000))
    lowest, highest = value("plausible_input_prices")
    for unit in (usual_unit, 1_000_000, 1000, 1):
        usual_usd = quantity * unit / 1e6 * MULTIPLES.get(kind, WRITE_MULTIPLE)
        if lowest * usual_usd <= usd <= highest * usual_usd:
            return round(quantity * unit)
    return round(quantity * usual_unit)
