"""Where JSON values end, found without decoding them."""

import re

import msgspec

from .batch import MAX_DEPTH

NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# A value goes on to the next line if that is indented or closes it, or if a list goes on. So a
# record that was cut short does not swallow the lines after it.
LAST_LINE_END = rb'\n(?<![\[,]\n)(?<![\[,]\r\n)(?=[^\s\]}",])'

decode_raw = msgspec.json.Decoder(msgspec.Raw).decode
trailing_byte = re.compile(r"trailing characters \(byte (\d+)\)").search
tokens = re.compile(rb'%s|([\[{])|([\]}])|("|%s)' % (STRING, LAST_LINE_END)).finditer


def sound_value_end(data: bytes, start: int) -> int | None:
    """Return where a value ends, if it is valid JSON. Many times as fast as `value_end`."""
    end = len(data)
    try:
        decode_raw(memoryview(data)[start:])
    except NOT_JSON as error:
        # The parser names the byte after the first one that is not the value's.
        if not (found := trailing_byte(str(error))):
            return None
        end = start + int(found[1]) - 1
    while data[end - 1] in b" \t\r\n":
        end -= 1
    return end


def value_end(data: bytes, position: int, depth: int = 1) -> tuple[int, int]:
    """Follow brackets from inside a value, sound or not, to a position and the depth there.

    The depth is 0 just past the value's end. It is more where the data ran out, where a string or
    the value was cut short, or on reaching the limit.
    """
    for token in tokens(data, position):
        if token.lastindex == 3:
            return token.start(), depth
        if token.lastindex:
            depth += 1 if token.lastindex == 1 else -1
            if depth in (0, MAX_DEPTH):
                return token.end(), depth
    return len(data), depth
