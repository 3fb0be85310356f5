"""How often steady synthetic traffic raises an alert, and how soon a real drop does.

python -m benchmarks.false_alarms
"""

import tempfile
from collections import Counter
from datetime import UTC
from itertools import product
from pathlib import Path
from statistics import median

import click

from cachetally.analysis import Warehouse
from cachetally.config import Config
from cachetally.selection import Selection
from tests.watch import steady
from tests.watch.steady import DAY, HOUR, MONDAY, RHYTHMS, SHAPES

VOLUMES = (10, 50, 200, 1000, 4000)
DROP_AT = MONDAY + 15 * DAY + 10 * HOUR
HOURS_AFTER = (1, 2, 4, 8, 14, 24, 48)


def measure_false_alarms(folder, days, seed):
    cases = {
        f"{shape.__name__}/{rhythm.__name__}/{volume}": (shape, volume, rhythm)
        for shape, rhythm, volume in product(SHAPES, RHYTHMS, VOLUMES)
    }
    # The logs begin on every day of the week, as a first weekend has no baseline.
    workloads = (
        (name, steady.traffic(*case, range(number % 7, days + 6), seed))
        for number, (name, case) in enumerate(cases.items())
    )
    alarms = steady.false_alarms(steady.store_of(folder, workloads))
    workload_days = Counter()
    for number, (shape, _, _) in enumerate(cases.values()):
        workload_days[shape.__name__] += days + 6 - number % 7
    raised = Counter(alarm["workload"].split("/")[0] for alarm in alarms if alarm["workload"])
    print(f"{len(alarms)} false alarms in {workload_days.total():,} workload-days")
    for shape, number in workload_days.items():
        print(f"  {shape:<16}{raised[shape]} in {number:,} (limit: {number / 500:.1f})")
    for alarm in alarms:
        print("  {kind} in {workload} on {day}".format_map(alarm))


def measure_delays(folder, seed):
    """Break a share of the hits at 10:00 on a Tuesday, and look again and again afterwards."""
    shapes = (steady.coins, steady.sessions, steady.agents)
    groups = {
        (volume, share): {
            f"{shape.__name__}/{rhythm.__name__}/{volume}/{share}": (shape, volume, rhythm)
            for shape, rhythm in product(shapes, RHYTHMS)
        }
        for volume, share in product(VOLUMES[1:], (1, 0.5, 0.25))
    }
    workloads = (
        (name, steady.broken(steady.traffic(*case, range(18), seed), DROP_AT, share=share))
        for (_, share), cases in groups.items()
        for name, case in cases.items()
    )
    store = steady.store_of(folder, workloads)
    delays, errors = {}, {}
    for hours in HOURS_AFTER:
        until = steady.utc(DROP_AT + hours * HOUR).isoformat()
        warehouse = Warehouse(store, Config(), Selection(until=until))
        warehouse.materialize("watched_hours")
        for row in warehouse.rows("from drop_episodes(watched_hours) where not has_ended"):
            delays.setdefault(row["workload"], hours)
            began_at = row["began_at"].replace(tzinfo=UTC).timestamp()
            errors[row["workload"]] = abs(began_at - DROP_AT) / HOUR

    print("\nrequests a day  hits lost  caught in 48 h  median delay  dated within 1 h")
    for (volume, share), cases in groups.items():
        caught = [name for name in cases if name in delays]
        delay = f"{median(delays[name] for name in caught):g} h" if caught else "-"
        dated = sum(errors[name] <= 1 for name in caught)
        print(
            f"{volume:>14,}  {share:>9.0%}  {len(caught):>8} of {len(cases)}  {delay:>12}"
            f"  {dated:>10} of {len(caught):>2}"
        )


@click.command(help=__doc__)
@click.option("--days", default=60, show_default=True, help="Days of steady traffic.")
@click.option("--seed", default=0, show_default=True)
def main(days, seed):
    with tempfile.TemporaryDirectory() as folder:
        measure_false_alarms(Path(folder) / "steady", days, seed)
        measure_delays(Path(folder) / "drops", seed)


if __name__ == "__main__":
    main()
