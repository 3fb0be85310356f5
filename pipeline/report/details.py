"""The rows behind the dashboard's tables and each workload's own view, beyond the summary."""

from collections import defaultdict

import msgspec

from ..analysis import Warehouse
from ..progress import progress
from .data import Row

SHARED_VIEWS = ("report_featured", "report_recent", "ttl_coverage", "policies", "report_gaps")
OVERALL = {
    "gaps": "report_gaps where workload is null",
    "coverage": "report_coverage",
    "folded": "report_folded",
    "spend": "report_spend",
    "limits": "report_limits",
    "first_tokens": "report_first_tokens",
    "evidence": "report_evidence",
    "trust": "report_trust",
    "rejects": "report_rejects where not (select is_filtered from settings)",
}
PER_WORKLOAD = {
    "causes": "report_causes where workload in (from report_featured)",
    "gaps": "report_gaps where workload in (from report_featured)",
    "days": "report_workload_days",
    "models": "report_models",
    "ttls": "report_ttls",
    "policies": "report_policies",
    "timelines": "report_timelines",
    "turns": "report_turns",
    "deployments": "report_deployments",
    "worst_misses": "report_worst_misses",
}

Tables = dict[str, list[Row]]


class Details(msgspec.Struct, frozen=True):
    """Rows by the names in `OVERALL`, and for each featured workload by those in `PER_WORKLOAD`."""

    overall: Tables
    workloads: dict[str, Tables]


def gather_details(warehouse: Warehouse) -> Details:
    """Compute the details. After `gather`, this reuses what that computed."""
    overall: Tables = {}
    workloads: dict[str, Tables] = defaultdict(lambda: {name: [] for name in PER_WORKLOAD})
    with progress("Charting", len(SHARED_VIEWS) + len(OVERALL) + len(PER_WORKLOAD)) as advance:
        for view in SHARED_VIEWS:
            warehouse.materialize(view)
            advance(1)
        for name, source in OVERALL.items():
            overall[name] = warehouse.rows(f"from {source}")
            advance(1)
        for name, source in PER_WORKLOAD.items():
            for row in warehouse.rows(f"from {source}"):
                workloads[row.pop("workload")][name].append(row)
            advance(1)
    return Details(overall, dict(workloads))
