from ..store.bill_files import with_bills, without_bills_before  # noqa: F401
