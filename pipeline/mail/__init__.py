"""The e-mail digest: who gets it, what it says and how it is sent."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Mailing:
    """What the command line asked to be done with the digest."""

    addresses: tuple[str, ...] = ()
    to_recipients: bool = False
    eml_path: Path | None = None


def deliver(mailing: Mailing, warehouse: Any, data: Any, page: str) -> None:
    """Save and send the digest, if that was asked for."""
    if mailing == Mailing():
        return
    raise NotImplementedError
