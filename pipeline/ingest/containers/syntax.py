"""Patterns that find where JSON values end, without decoding or validating them."""

import re

STRING = rb'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# What may stand between strings and brackets. A brace in the first column begins the next record
# unless a list goes on, so a record that was cut short does not swallow those after it.
FILLER = rb"[\w \t\r:,.+-]++|\n(?!\{)|(?<=[\[,])\n|(?<=[\[,]\r)\n"
SCALARS = rb"(?:" + STRING + rb"|" + FILLER + rb")*+"
FLAT = rb"\{" + SCALARS + rb"\}|\[" + SCALARS + rb"\]"

# Goes up to the next bracket that changes the depth for longer than a flat object or list.
skip_flat = re.compile(rb"(?:" + STRING + rb"|" + FILLER + rb"|" + FLAT + rb")*+").match


def value_end(data: bytes, position: int, depth: int, max_depth: int) -> tuple[int, int]:
    """Follow brackets from inside a value, and return the position and the depth reached.

    The depth is 0 just past the value's end. It is more where the data ran out, where it stopped
    being JSON, or on reaching `max_depth`.
    """
    while 0 < depth < max_depth:
        position = skip_flat(data, position).end()  # type: ignore[union-attr]
        bracket = data[position : position + 1]
        if not bracket or bracket not in b"{[]}":
            break
        depth += 1 if bracket in b"{[" else -1
        position += 1
    return position, depth
