"""Request bodies: fingerprints for the store, and the comparison behind `audit` and `explain`."""

from .body import Body
from .fingerprints import fingerprint, from_block_hashes

__all__ = ["Body", "fingerprint", "from_block_hashes"]
