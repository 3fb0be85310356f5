"""Request bodies: fingerprints for the store, and the comparison behind `audit` and `explain`."""

from .fingerprints import fingerprint, from_block_hashes

__all__ = ["fingerprint", "from_block_hashes"]
