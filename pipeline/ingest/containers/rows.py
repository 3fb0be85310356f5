"""A table's rows as JSON objects, for the few that Python must look at."""

from typing import Any

import msgspec
import pyarrow as pa

from .syntax import NOT_JSON, decode_raw

encode = msgspec.json.Encoder(enc_hook=str).encode


def as_records(table: pa.Table) -> list[bytes]:
    """Leave out empty cells, take JSON cells as JSON, and nest columns such as `usage.x`."""
    names = [name.lower() if name.isupper() else name for name in table.column_names]
    paths = [
        [name] if any(name.startswith(f"{other}.") for other in names) else name.split(".")
        for name in names
    ]
    records: list[dict[str, Any]] = [{} for _ in range(len(table))]
    for (*parents, name), column in zip(paths, table.columns, strict=True):
        if pa.types.is_temporal(column.type):
            column = column.cast(pa.string())
        for holder, value in zip(records, column.to_pylist(maps_as_pydicts="lossy"), strict=True):
            if value is not None:
                for parent in parents:
                    holder = holder.setdefault(parent, {})
                holder[name] = embedded(value)
    return list(map(encode, records))


def embedded(value: Any) -> Any:
    if isinstance(value, dict):
        # A row has null members only because other rows of its column have them.
        return {key: embedded(part) for key, part in value.items() if part is not None}
    if isinstance(value, list):
        return list(map(embedded, value))
    try:
        return decode_raw(value.encode()) if type(value) is str and value[:1] in "{[" else value
    except NOT_JSON:
        return value
