"""Valid logs are damaged at random. Nothing may raise, and no record may vanish unreported."""

import json
import random

import pytest

from tests.containers.packings import PACKINGS, packed
from tests.containers.records import FORMATS, expected, json_lines, wrapped

INSERTS = [
    b'"',
    b"\\",
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b":",
    b"\n",
    b"\r",
    b"\0",
    b"\xff",
    b"-",
    b"e9",
]
ODD_VALUES = [None, True, -1, 1.5, 1e300, 10**30, "", "x", "\ud83d", [], [[]], {}, {"a": None}]


def damage_bytes(content, chance):
    start = chance.randrange(len(content))
    stop = start + chance.choice([1, 1, 5, 60])
    return chance.choice(
        [
            content[:start],
            content[start:],
            content[:start] + content[stop:],
            content[:stop] + content[start:],
            content[:start] + chance.choice(INSERTS) + content[start:],
            content[:start] + chance.randbytes(1) + content[start + 1 :],
        ]
    )


def damage_value(value, chance):
    """Replace or remove one part, at any depth."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = damage_value(value[key], chance)
    if chance.random() < 0.1:
        del value[key]
    return value


def assert_balanced(outcome):
    assert outcome.records == (
        outcome.rows + outcome.merged + outcome.skipped.total() + outcome.rejected
    )


@pytest.mark.parametrize("make", FORMATS)
def test_a_damaged_line_is_accounted_for_and_spares_its_neighbours(read, make):
    chance = random.Random(make.__name__)
    for _ in range(200):
        line = json.dumps(make(1)).encode()
        if chance.random() < 0.5:
            line = damage_bytes(line, chance)
        else:
            line = json.dumps(damage_value(make(1), chance)).encode()
        result = read(
            b"%s%s\n%s" % (json_lines([make(0)]).encode(), line, json_lines([make(2)]).encode())
        )
        assert_balanced(result.outcome)
        assert result.outcome.records >= 2 + bool(line.strip(b" ,")), line
        assert [result.calls[0], result.calls[-1]] == expected(3)[::2], line
        for row in result.rows:
            parts = [row.uncached_tokens, row.cache_read_tokens or 0, row.cache_write_tokens or 0]
            assert min(parts) >= 0, line
            assert sum(parts) == row.prompt_tokens, line


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_stray_byte_in_a_container_loses_no_call_without_a_word(read, packing):
    chance = random.Random(packing)
    content = packed(packing, wrapped)
    for _ in range(20):
        place = chance.randrange(len(content))
        result = read(content[:place] + chance.choice(INSERTS) + content[place:])
        is_named = result.rejects or not result.outcome.is_recognised
        assert len(result.rows) == 3 or (len(result.rows) < 3 and is_named), place


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_damaged_container_never_raises_and_quotes_no_prompt(read, packing):
    chance = random.Random(packing)
    for _ in range(20):
        result = read(damage_bytes(packed(packing, chance.choice(FORMATS)), chance))
        assert_balanced(result.outcome)
        assert not any("brace" in reject.reason for reject in result.rejects)
