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
    "source": labels.without_credentials,
    "flag": labels.without_credentials,
    "reason": labels.without_credentials,
    "tags": labels.safe_tags,
}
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


def _cleaned(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    is_encoded = pa.types.is_dictionary(column.type)
    if (column.type.value_type if is_encoded else column.type) not in TEXT_TYPES:
        return column
    if is_encoded:
        parts = [
            _cleaned_values(name, part.dictionary.cast(pa.string())).take(part.indices)
            for part in column.chunks
        ]
        return pa.chunked_array(parts, pa.string())
    return pa.chunked_array([_cleaned_values(name, column.cast(pa.string()).combine_chunks())])


def _cleaned_values(name: str, texts: pa.Array) -> pa.Array:
    """Only the distinct values that a quick search finds doubtful pass through Python."""
    values = texts if name == "request_id" else texts.unique()
    pattern = labels.DOUBTFUL_TAGS if name == "tags" else labels.DOUBTFUL_TEXT
    is_long = pc.greater(pc.binary_length(values), labels.MAX_TAG_LENGTH)
    doubtful = values.filter(pc.or_(pc.match_substring_regex(values, pattern), is_long))
    if not len(doubtful):
        return texts
    clean = CLEANERS.get(name, labels.safe_label)
    cleaned = pa.array(map(clean, doubtful.to_pylist()), pa.string())
    if cleaned == doubtful:
        return texts
    places = pc.index_in(texts, doubtful)
    return pc.if_else(places.is_valid(), cleaned.take(places), texts)
