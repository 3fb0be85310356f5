"""Where JSON values end, found without decoding them."""

import re

import msgspec
from msgspec import Raw

from .batch import MAX_DEPTH

NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# A value goes on to the next line if that is indented or closes it, or if a list goes on. So a
# record that was cut short does not swallow the lines after it.
LAST_LINE_END = rb'\n(?<![\[,]\n)(?<![\[,]\r\n)(?=[^\s\]}",])'
# Text and empty objects hold no bracket that counts, and are passed over in one step.
FILLER = rb'(?:[^"\[\]{}\n]++|%s|\{\}|\[\]|(?!%s)\n)*+' % (STRING, LAST_LINE_END)
OPENING_BYTES = 40
TRIED_ENDS = 4

decode_raw = msgspec.json.Decoder(Raw).decode
decode_each = msgspec.json.Decoder(Raw).decode_lines
decode_list = msgspec.json.Decoder(list[Raw]).decode
tokens = re.compile(rb'%s(?:([\[{])|([\]}])|(["\n]|\Z))' % FILLER).finditer
first_key = re.compile(rb'\{\s*"[^"]*"').match


def is_json(text: bytes) -> bool:
    try:
        decode_raw(text)
    except NOT_JSON:
        return False
    return True


def is_half_written(line: bytes) -> bool:
    return line.startswith(b"{") and not is_json(line) and value_end(line, 1)[1] > 0


def sound_values(data: bytes, start: int, in_array: bool) -> tuple[list[Raw], int]:
    """Return a run of valid values, and where it ends. Many times as fast as `value_end`.

    The run is guessed to end with the data, or before a late value that opens as the first does.
    The parser then proves the guess.
    """
    opening = first_key(data, start, start + OPENING_BYTES)
    # The byte before it, and its indentation, tell a sibling from an object inside one.
    lead = data[max(start - OPENING_BYTES, 0) : start]
    lead = lead[lead.rfind(b"\n") :] if lead.rstrip(b" \t").endswith(b"\n") else b""
    end = len(data)
    for _ in range(TRIED_ENDS):
        text = data[start:end].rstrip(b", \t\r\n")
        try:
            if not in_array:
                return decode_each(text), start + len(text)
            text = text.removesuffix(b"]").rstrip() if end == len(data) else text
            return decode_list(b"[%b]" % text), start + len(text)
        except NOT_JSON:
            if not opening or (end := data.rfind(lead + opening[0], start + 1, end)) < 0:
                break
    return [], start


def value_end(data: bytes, position: int, depth: int = 1) -> tuple[int, int]:
    """Follow brackets from inside a value, sound or not, to a position and the depth there.

    The depth is 0 just past the value's end. It is more where the data ran out, where a string or
    the value was cut short, or on reaching the limit.
    """
    for token in tokens(data, position):
        if token.lastindex == 3:
            return token.start(3), depth
        depth += 1 if token.lastindex == 1 else -1
        if depth in (0, MAX_DEPTH):
            return token.end(), depth
    return len(data), depth
