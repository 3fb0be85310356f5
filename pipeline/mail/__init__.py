"""The e-mail digest: who gets it, what it says and how it is sent."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..analysis import Warehouse
    from ..report.figures import Report


@dataclass(frozen=True)
class Mailing:
    """What the command line asked to be done with the digest."""

    addresses: tuple[str, ...] = ()
    to_recipients: bool = False
    eml_path: Path | None = None


def deliver(
    mailing: Mailing, warehouse: "Warehouse", report: "Report", page: bytes, address: str
) -> None:
    """Save and send a report's digest, if asked to. Its dashboard is `page`, kept at `address`."""
    if mailing != Mailing():
        from .dispatch import save_and_send

        save_and_send(mailing, warehouse, report, page, address)
