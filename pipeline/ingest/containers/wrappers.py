"""Records inside a line: after a log prefix, in a list, or in a log shipper's envelope."""


def unwrap(record: bytes) -> list[bytes] | None:
    return None
