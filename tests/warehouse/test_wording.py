"""Numbers and sentences read the same from Python and from SQL."""

import random

import duckdb
import pytest

from cachetally import wording
from cachetally.analysis.constants import constants


@pytest.fixture(scope="module")
def connection():
    connection = duckdb.connect()
    for name in ("fill", *wording.NUMBER_FORMATS):
        connection.execute(constants()[name]())
    return connection


@pytest.mark.parametrize(
    ("name", "number", "text"),
    [
        ("percent_text", 0.996, "99.6%"),
        ("percent_text", 0.99999, ">99.9%"),
        ("percent_text", -0.00001, "about 0%"),
        ("usd_text", -10, "\N{MINUS SIGN}$10.00"),
        ("usd_text", 1234.56, "$1,235"),
        ("usd_text", 0.00001, "<$0.0001"),
        ("usd_text", None, "unknown"),
        ("compact_text", 999_900, "1M"),
        ("duration_text", 3600, "1 hour"),
        ("duration_text", 720, "12 minutes"),
    ],
)
def test_a_number_reads_as(name, number, text):
    assert wording.number_text(name, number) == text


@pytest.mark.parametrize("name", wording.NUMBER_FORMATS)
def test_sql_writes_numbers_as_python_does(connection, name):
    draw = random.Random(5)
    numbers = [None, *(draw.choice([1, -1]) * 10 ** draw.uniform(-12, 13) for _ in range(2000))]
    found = connection.execute(f"select {name}(x) from unnest(?::double[]) as t (x)", [numbers])
    assert [text for (text,) in found.fetchall()] == [wording.number_text(name, n) for n in numbers]


def test_a_user_s_text_is_not_searched_for_names(connection):
    sql = "select fill('{workload} cost {usd}', map {'workload': '{usd}', 'usd': '$1'})"
    assert connection.execute(sql).fetchall() == [("{usd} cost $1",)]
