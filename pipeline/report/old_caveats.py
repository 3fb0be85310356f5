"""What a reader must know before quoting a total. Every form of the report prints these by it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from .formatting import percent, plural, usd

if TYPE_CHECKING:
    from .data import Totals


def caveats(totals: "Totals") -> Iterator[str]:
    """Yield a sentence for each thing that the totals count twice, leave out or assume."""
    if totals.overlap_requests:
        yield (
            f"Every total counts {plural(totals.overlap_requests, 'call')} "
            f"({usd(totals.overlap_usd)}) twice, as logged by two layers "
            f"({totals.overlap_layers}). Set analysis.layer in the config to count one."
        )
    for billing, dollars in (
        ("a subscription", totals.subscription_input_usd),
        ("provisioned capacity", totals.provisioned_input_usd),
    ):
        if dollars is not None:
            yield (
                f"{usd(dollars)} of the input cost is on {billing} and shown at API prices: "
                "savings there free capacity, not cash."
            )
    if totals.inferred_saving_usd:
        yield (
            f"{usd(totals.inferred_saving_usd)} of what could be saved is an estimate from token "
            "counts alone."
        )
    if totals.unpriced_requests:
        yield (
            f"Dollars leave out {plural(totals.unpriced_requests, 'request')} with no price "
            f"({percent(totals.unpriced_share)} of input tokens)."
        )
    if totals.unknown_requests:
        yield (
            f"Hit rate and savings leave out {plural(totals.unknown_requests, 'request')} with no "
            f"cache fields ({percent(totals.unknown_share)} of input tokens), priced as uncached."
        )
    if totals.unlogged_write_usd >= 0.005:
        yield (
            "Some logs omit cache writes, which could add up to "
            f"{usd(totals.unlogged_write_usd)} to the bill."
        )
    if totals.untimed_requests:
        yield (
            f"Trends, gaps and misses leave out {plural(totals.untimed_requests, 'request')} "
            "with no time."
        )
    if totals.rejected_records:
        yield f"{plural(totals.rejected_records, 'log record')} could not be read."
    if totals.earliest_day:
        yield f"The store also holds earlier days: --since {totals.earliest_day} covers them all."
