"""Where JSON values end, found without decoding or validating them."""

import re

import msgspec

from .batch import MAX_DEPTH

NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
decode_raw = msgspec.json.Decoder(msgspec.Raw).decode

STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# A value goes on to the next line if that is indented or closes it, or if a list goes on. So a
# record that was cut short does not swallow the lines after it.
LINE_BREAK = rb'\n(?![^\s\]}",])|(?<=[\[,])\n|(?<=[\[,]\r)\n'
SCALAR = rb'[^"\[\]{}\n]++|' + STRING + rb"|" + LINE_BREAK
FLAT = rb"[\[{](?:" + SCALAR + rb")*+[\]}]"

# Most objects hold no other, so taking those in one step halves the turns of the loop below.
to_next_bracket = re.compile(rb"(?:" + SCALAR + rb"|" + FLAT + rb")*+(?:([\[{])|([\]}]))?").match


def value_end(data: bytes, position: int, depth: int = 1) -> tuple[int, int]:
    """Follow brackets from inside a value, and return the position and the depth reached.

    The depth is 0 just past the value's end. It is more where the data ran out, where it stopped
    being JSON, or on reaching the limit.
    """
    while 0 < depth < MAX_DEPTH:
        step = to_next_bracket(data, position)
        assert step  # the pattern also matches nothing
        position = step.end()
        if step.lastindex is None:
            break
        depth += 1 if step.lastindex == 1 else -1
    return position, depth
