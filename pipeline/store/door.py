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
FEW_VALUES = 100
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
    doubtful = _doubtful(texts, labels.DOUBTFUL_TAGS if name == "tags" else labels.DOUBTFUL_TEXT)
    cleaned = pa.array(
        map(CLEANERS.get(name, labels.safe_label), doubtful.to_pylist()), pa.string()
    )
    if cleaned == doubtful:
        return texts
    places = pc.index_in(texts, doubtful)
    return pc.if_else(places.is_valid(), cleaned.take(places), texts)


def _doubtful(texts: pa.StringArray, pattern: str) -> pa.Array:
    """Return the distinct values that must pass through Python: all if few, else the suspects."""
    if len(texts.slice(0, SAMPLE).unique()) <= FEW_VALUES:
        is_constant = texts[1:] == texts[:-1]
        texts = (texts[:1] if is_constant else texts.unique()).drop_null()
        if len(texts) <= FEW_VALUES:
            return texts
    is_long = pc.greater(pc.binary_length(texts), labels.MAX_TAG_LENGTH)
    # One search of all the bytes is several times as quick as one for each value.
    content = texts.buffers()[2]
    ends = pa.array([0, content.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content])
    if pc.match_substring_regex(whole, pattern)[0].as_py():
        return texts.filter(pc.or_(pc.match_substring_regex(texts, pattern), is_long)).unique()
    return texts.filter(is_long).unique()
