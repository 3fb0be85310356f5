"""Request bodies: fingerprints for the store, and the comparison behind `audit` and `explain`."""

from .body import Body
from .fingerprints import body_tokens, fingerprint, from_block_hashes

__all__ = ["Body", "body_tokens", "fingerprint", "from_block_hashes"]
