"""--scheduler, on a local cluster of separate processes."""

import os
import signal
import sys

import pytest
from distributed import Client, LocalCluster, WorkerPlugin

from cachetally import workers
from cachetally.errors import CachetallyError
from cachetally.jobs import reading
from tests.store.logs import calls, lines, stored

VIEWS = "gaps", "hit_rates"


@pytest.fixture
def cluster(tmp_path):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=str(tmp_path / "dask"),
    ) as running:
        yield running


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGKILL")
def test_a_cluster_that_loses_a_worker_gives_the_same_views(
    cli, query, cluster, tmp_path, monkeypatch
):
    killed = tmp_path / "killed"

    class DieOnce(WorkerPlugin):
        """The first worker to finish a task is killed before it can hand the result over."""

        def transition(self, key, start, finish, **_):
            if finish == "memory" and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    with Client(cluster, set_as_default=False) as client:
        client.register_plugin(DieOnce())
    monkeypatch.setattr(reading, "MIN_TASK_BYTES", 20_000)
    (tmp_path / "logs").mkdir()
    for first in 0, 250:
        records = calls(first, first + 300, per_day=200, session_id="chat", read=4000)
        (tmp_path / f"logs/{first}.jsonl").write_bytes(lines(records))

    cli("run", "logs", "--store", "shared", "--scheduler", cluster.scheduler_address)
    cli("ingest", "logs")

    assert killed.exists()
    assert len(stored("shared")) == 550
    assert stored("shared") == stored()
    for view in VIEWS:
        sql = f"from {view} order by all"
        expected = query(sql)
        assert expected
        assert query(sql, "--store", "shared") == [pytest.approx(row) for row in expected]


def test_an_address_that_is_no_scheduler_is_named(cli, write_log):
    result = cli("ingest", write_log(calls(0, 1)), "--scheduler", "nonsense://x", status=1)
    assert "No Dask scheduler at nonsense://x" in result.stderr


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with (
        pytest.raises(CachetallyError, match=r"\[dask\] extra"),
        workers.cluster_at("tcp://127.0.0.1:1"),
    ):
        pass
