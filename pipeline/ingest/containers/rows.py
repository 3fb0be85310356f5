"""A table's row as a JSON object."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from .syntax import NOT_JSON, decode_raw


class RowEncoder:
    """Leaves out empty cells, takes JSON cells as JSON, and nests columns such as `usage.x`."""

    def __init__(self, names: Sequence[str]) -> None:
        paths = (
            [name] if any(name.startswith(f"{other}.") for other in names) else name.split(".")
            for name in names
        )
        self.places = [(parents, name) for *parents, name in paths]

    def encode(self, values: Iterable[Any]) -> bytes:
        record: dict[str, Any] = {}
        for (parents, name), value in zip(self.places, values, strict=False):
            if value is None or not name:
                continue
            holder = record
            for parent in parents:
                holder = holder.setdefault(parent, {})
            may_be_json = type(value) is str and value.startswith(("{", "["))
            holder[name] = embedded(value) if may_be_json else value
        return msgspec.json.encode(record)


def embedded(cell: str) -> str | msgspec.Raw:
    try:
        return decode_raw(cell.encode())
    except NOT_JSON:
        return cell
