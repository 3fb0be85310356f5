"""A second reading for a record that has the right fields in another spelling."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, lru_cache
from typing import TypeVar

import msgspec
from msgspec import Raw, inspect

Fields = dict[str, Raw]
Part = TypeVar("Part", bound=msgspec.Struct)

decode_fields = msgspec.json.Decoder(Fields).decode
decode_items = msgspec.json.Decoder(list[Raw]).decode
decode_text = msgspec.json.Decoder(str).decode
encode = msgspec.json.encode

NOTHING = {b'""', b"null", b'"null"', b'"NULL"', b'"None"', b'"\\\\N"', b"{}", b"[]"}
NULL = Raw(b"null")
COMPOUND = (inspect.StructType, inspect.ListType, inspect.DictType)


@lru_cache(maxsize=4096)
def fold(key: str) -> str:
    """Return what the spellings of a key have in common: `Start Time`, `startTime`, ..."""
    return key.lower().replace("_", "").replace(" ", "")


def respell(fields: Fields, shape: type[msgspec.Struct]) -> bytes:
    """Return a record spelled as the shape has it.

    Keys get their case, JSON in strings is unquoted, empty cells go, and numbers used as labels
    become text. An optional part of another kind than expected is not ours, and goes too. A count
    is never dropped or changed: a wrong one must reject its record.
    """
    return encode(respell_fields(fields, known_fields(shape)))


@cache
def known_fields(shape: type[msgspec.Struct]) -> Mapping[str, inspect.Field]:
    """Return a shape's fields under their keys, exact and folded."""
    info = inspect.type_info(shape)
    assert isinstance(info, inspect.StructType)
    folded = {fold(field.encode_name): field for field in reversed(info.fields)}
    return folded | {field.encode_name: field for field in info.fields}


def respell_fields(fields: Fields, known: Mapping[str, inspect.Field]) -> Fields:
    respelled: Fields = {}
    for key, value in fields.items():
        field = known.get(key) or known.get(fold(key))
        if field is None or (key != field.encode_name and field.encode_name in fields):
            respelled[key] = value
        elif (spelled := respell_value(value, field.type)) is not None:
            respelled[field.encode_name] = spelled
    return respelled


def respell_value(value: Raw, expected: inspect.Type) -> Raw | None:
    kinds = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    text = bytes(value)
    if any(isinstance(kind, inspect.RawType | inspect.AnyType) for kind in kinds):
        return value
    if text in NOTHING:
        return NULL if any(isinstance(kind, inspect.NoneType) for kind in kinds) else None
    if text.startswith(b'"') and any(isinstance(kind, COMPOUND) for kind in kinds):
        text = unquote(text)
    for kind in kinds:
        if text.startswith(b"{") and isinstance(kind, inspect.StructType):
            return Raw(encode(respell_fields(decode_fields(text), known_fields(kind.cls))))
        if text.startswith(b"[") and isinstance(kind, inspect.ListType):
            items = (respell_value(item, kind.item_type) for item in decode_items(text))
            return Raw(encode([item for item in items if item is not None]))
        if text.startswith(b"{") and isinstance(kind, inspect.DictType):
            return Raw(text)
    return respell_scalar(text, kinds)


def respell_scalar(text: bytes, kinds: tuple[inspect.Type, ...]) -> Raw | None:
    types = set(map(type, kinds))
    is_compound = text.startswith((b"{", b"["))
    if inspect.StrType in types and not is_compound:
        is_taken = text.startswith(b'"') or (inspect.IntType in types and text[:1] not in b"tf")
        return Raw(text if is_taken else encode(text.decode()))
    if inspect.IntType in types and inspect.StrType not in types:
        return Raw(text.replace(b" ", b""))
    if inspect.LiteralType in types:
        return Raw(text)
    for kind in kinds:
        if isinstance(kind, inspect.FloatType):
            with suppress(msgspec.ValidationError):
                number = msgspec.json.decode(text, type=float, strict=False)
                return Raw(text) if (kind.ge or 0) <= number <= (kind.le or number) else None
        if isinstance(kind, inspect.BoolType) and text.lower().strip(b'"') in (b"true", b"false"):
            return Raw(text.lower())
    return None


def unquote(text: bytes) -> bytes:
    """Return the JSON, or the events of the stream, that a JSON string holds; else the string."""
    inner = decode_text(text).strip()
    if inner.startswith(("data:", "event:")):
        data = (line[5:].strip() for line in inner.split("\n") if line.startswith("data:"))
        inner = "[" + ",".join(event for event in data if event.startswith("{")) + "]"
    if inner.startswith(("{", "[")):
        with suppress(msgspec.DecodeError):
            return bytes(msgspec.json.decode(inner, type=Raw))
    return text


def members(value: Raw | None) -> Fields:
    """Return the parts of an object or array, also of one that was logged as a string."""
    text = bytes(value or b"")
    text = unquote(text) if text.startswith(b'"') else text
    if text.startswith(b"["):
        return {str(index): item for index, item in enumerate(decode_items(text))}
    return decode_fields(text) if text.startswith(b"{") else {}


def from_cell(cell: Part | str | None, shape: type[Part]) -> Part | None:
    """Return an object that an export may hold as JSON in a string, if it is whole."""
    if cell is None or isinstance(cell, shape):
        return cell
    fields = members(Raw(encode(cell)))
    return msgspec.json.decode(respell(fields, shape), type=shape, strict=False) if fields else None
