"""The store's door: every text column of every table is cleaned here, and every call gets an id."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from ..ingest import labels
from ..ingest.ids import NO_ID, derived_id

# The logged record, which a reader adds for the calls that have no id.
RECORD = "record"
# These hold a path or our own sentences. Any other text, in whatever column, must be a label.
CLEANERS: dict[str, Callable[[str], str | None]] = {
    "source": labels.safe_source,
    "flag": labels.without_credentials,
    "reason": labels.without_credentials,
    "tags": labels.safe_tags,
}
# How many values tell a column of a few labels from one of ids.
SAMPLE = 500
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def admit(table: pa.Table) -> pa.Table:
    """Return a table with its text as plain strings, free of credentials and prose."""
    return pa.table({name: _cleaned(name, table[name]) for name in table.column_names})


def with_ids(table: pa.Table) -> pa.Table:
    """Return requests in which a call with no id of its own is named by its record."""
    if RECORD not in table.column_names:
        return table
    records, table = table[RECORD].cast(pa.large_binary()), table.drop_columns(RECORD)
    if records.null_count == len(records):
        return table
    ids = pa.nulls(len(table), pa.string())
    if "request_id" in table.column_names:
        ids = table["request_id"].cast(pa.string()).combine_chunks()
        table = table.drop_columns("request_id")
    has_none = pc.match_substring_regex(ids, NO_ID).fill_null(True)
    has_none = pc.and_(has_none, records.is_valid().combine_chunks())
    derived = pa.array(map(derived_id, records.filter(has_none).to_pylist()), pa.string())
    return table.add_column(0, "request_id", pc.replace_with_mask(ids, has_none, derived))


def _cleaned(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if kind not in TEXT_TYPES:
        return column
    texts = column.cast(kind).cast(pa.string()).combine_chunks()
    pattern = labels.DOUBTFUL_TAGS if name == "tags" else labels.DOUBTFUL_TEXT
    if texts.null_count == len(texts) or _is_plainly_clean(texts, pattern):
        return texts
    # Only the distinct values that are doubtful pass through Python.
    values = texts.unique()
    is_long = pc.greater(pc.binary_length(values), labels.MAX_TAG_LENGTH)
    doubtful = values.filter(pc.or_(pc.match_substring_regex(values, pattern), is_long))
    cleaned = pa.array(
        map(CLEANERS.get(name, labels.safe_label), doubtful.to_pylist()), pa.string()
    )
    if cleaned == doubtful:
        return texts
    places = pc.index_in(texts, doubtful)
    return pc.if_else(places.is_valid(), cleaned.take(places), texts)


def _is_plainly_clean(texts: pa.StringArray, pattern: str) -> bool:
    """Search a column's bytes as one text, which is several times as quick as value by value."""
    if len(texts.slice(0, SAMPLE).unique()) <= SAMPLE // 10:
        texts = texts.unique() if texts[1:] != texts[:-1] else pa.array([texts[0]])
    content = texts.buffers()[2]
    ends = pa.array([0, content.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content])
    is_short = pc.max(pc.binary_length(texts)).as_py() <= labels.MAX_TAG_LENGTH
    return is_short and not pc.match_substring_regex(whole, pattern)[0].as_py()
