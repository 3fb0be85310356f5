import datetime

import pytest

from cachetally.report.formatting import (
    DASH,
    MINUS,
    compact,
    day_range,
    duration,
    error,
    label,
    percent,
    usd,
)


@pytest.mark.parametrize(
    ("formatter", "value", "text"),
    [
        (usd, None, "unknown"),
        (usd, 0, "$0"),
        (usd, -1e-14, "$0"),
        (usd, 2e-7, "<$0.0001"),
        (usd, 0.0042, "$0.0042"),
        (usd, -12.5, f"{MINUS}$12.50"),
        (usd, 99.999, "$100"),
        (usd, 1234567.8, "$1,234,568"),
        (percent, None, "unknown"),
        (percent, 0, "0%"),
        (percent, 0.0001, "<0.1%"),
        (percent, 0.043, "4.3%"),
        (percent, 0.526, "53%"),
        (percent, 0.996, "99.6%"),
        (percent, 0.9999, ">99.9%"),
        (percent, 1, "100%"),
        (error, 0, "0.1%"),
        (error, -0.04, "4.0%"),
        (compact, 9999, "9,999"),
        (compact, 999_999, "1M"),
        (compact, 1_323_249_556, "1.32B"),
        (duration, 0.561, "561 ms"),
        (duration, 300, "5 min"),
        (duration, 86400, "24 h"),
        (duration, 604800, "7 d"),
    ],
)
def test_figures_read_plainly(formatter, value, text):
    assert formatter(value) == text


def test_a_range_of_days_repeats_nothing():
    def days(first, last):
        return day_range(datetime.date(*first), datetime.date(*last))

    assert days((2026, 12, 2), (2026, 12, 31)) == f"2{DASH}31 Dec 2026"
    assert days((2026, 11, 2), (2026, 12, 1)) == f"2 Nov {DASH} 1 Dec 2026"
    assert days((2025, 12, 2), (2026, 12, 1)) == f"2 Dec 2025 {DASH} 1 Dec 2026"


def test_a_long_label_keeps_both_ends():
    assert label("production-" + "x" * 100 + "-eu", 9) == "prod…x-eu"
    assert label("a\x1b[2J") == "a\\x1b[2J"
