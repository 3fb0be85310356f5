"""Put simulated logs through the product, and read its views."""

from collections import defaultdict

from click.testing import CliRunner

from cachetally.analysis import Selection, open_warehouse
from cachetally.cli import main
from tests.simulation.logs import json_lines

# The simulated workloads are small, and their findings are wanted all the same.
CONFIG = "[analysis]\nmin_saving_usd = 0.01\n"


def ingest(folder, records, name="log"):
    """Write one log file and add it to the folder's store."""
    log = folder / f"{name}.jsonl"
    log.write_text(json_lines(records))
    (folder / "cachetally.toml").write_text(CONFIG)
    arguments = ["ingest", log, "--store", folder / "store", "--config", folder / "cachetally.toml"]
    result = CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def read_views(folder, *views):
    """Return the rows of each view as dicts, by workload, with the simulator's ids for calls."""
    found = {view: defaultdict(list) for view in views}
    warehouse = open_warehouse(str(folder / "store"), folder / "cachetally.toml", Selection())
    if "findings" in views:
        # Most views stand on these two, and the report too computes them only once.
        warehouse.materialize("reuse_totals", "loss_totals")
    for view in views:
        for row in warehouse.rows(f"from {view}"):
            ids = {name: call_id(row[name]) for name in row if name.endswith("request_id")}
            found[view][row["workload"]].append(row | ids)
    return found


def call_id(request_id):
    for prefix in ("msg_", "resp_", "chatcmpl-"):
        request_id = request_id and request_id.removeprefix(prefix)
    return request_id
