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
# So few values are cleaned sooner than a search for the suspects among them is compiled.
FEW_VALUES = 100
TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())
LABEL_TYPE = pa.dictionary(pa.int32(), pa.string())


def admit(table: pa.Table) -> pa.Table:
    """Return a table whose text is encoded, and free of credentials and prose."""
    table = encoded(with_ids(table))
    return pa.table({name: _cleaned(name, table[name]) for name in table.column_names})


def encoded(table: pa.Table) -> pa.Table:
    """Return a table with its ids as strings and its other text as dictionaries, in one chunk."""
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
        if name == "request_id":
            array = array.cast(pa.string())
        elif array.type in TEXT_TYPES or pa.types.is_dictionary(array.type):
            array = array.dictionary_encode().cast(LABEL_TYPE)
        columns[name] = array
    return pa.table(columns)


def with_ids(table: pa.Table) -> pa.Table:
    """Return requests in which a call with no id of its own is named by its record."""
    if RECORD not in table.column_names:
        return table
    records, table = table[RECORD].cast(pa.large_binary()), table.drop_columns(RECORD)
    ids = pa.nulls(len(table), pa.string())
    if "request_id" in table.column_names:
        ids = table["request_id"].cast(pa.string()).combine_chunks()
        table = table.drop_columns("request_id")
    has_none = pc.match_substring_regex(ids, NO_ID).fill_null(True)
    has_none = pc.and_(has_none, records.is_valid().combine_chunks())
    derived = pa.array(map(derived_id, records.filter(has_none).to_pylist()), pa.string())
    return table.add_column(0, "request_id", pc.replace_with_mask(ids, has_none, derived))


def _cleaned(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    if column.type not in (LABEL_TYPE, pa.string()) or column.null_count == len(column):
        return column
    array = column.chunk(0)
    texts = array.dictionary if array.type == LABEL_TYPE else array
    suspects = _suspects(texts, labels.DOUBTFUL_TAGS if name == "tags" else labels.DOUBTFUL_TEXT)
    clean = CLEANERS.get(name, labels.safe_label)
    cleaned = pa.array(map(clean, suspects.to_pylist()), pa.string())
    if cleaned == suspects:
        return column
    places = pc.index_in(texts, suspects)
    texts = pc.if_else(places.is_valid(), cleaned.take(places), texts)
    return texts.take(array.indices).dictionary_encode() if array.type == LABEL_TYPE else texts


def _suspects(texts: pa.StringArray, pattern: str) -> pa.Array:
    """Return the distinct values that the rule may change, which must pass through Python."""
    if len(texts) <= FEW_VALUES:
        return texts.drop_null()
    is_suspect = pc.greater(pc.binary_length(texts), labels.MAX_TAG_LENGTH)
    # One search of all the bytes is several times as quick as one for each value.
    content = texts.buffers()[2]
    ends = pa.array([0, content.size], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, ends, content])
    if pc.match_substring_regex(whole, pattern)[0].as_py():
        is_suspect = pc.or_(pc.match_substring_regex(texts, pattern), is_suspect)
    return texts.filter(is_suspect).unique()
