from cachetally.analysis import Warehouse, linking
from cachetally.config import Config
from cachetally.store import Store


def test_a_batch_put_together_in_slices_has_the_same_rows(cli, sample_logs, monkeypatch):
    def derived(store):
        cli("ingest", sample_logs, "--store", store)
        warehouse = Warehouse(Store(store, Config()), Config())
        return [warehouse.rows(f"from stored_{table} order by all") for table in linking.TABLES]

    whole = derived("whole")
    # The samples have 15,000 requests, some untimed. At this size they exceed the memory limit.
    monkeypatch.setattr(linking, "BYTES_PER_ROW", 100_000)
    assert all(whole)
    assert derived("sliced") == whole
