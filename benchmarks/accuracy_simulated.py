"""How right causes, what-ifs and findings are on simulated traffic, whose truth is known.

Example: python -m benchmarks.accuracy_simulated timestamp --each --keep trial/
"""

import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import click

from tests.simulation.draws import run_draws
from tests.simulation.logs import DETAILS
from tests.simulation.measure import run_trials
from tests.simulation.scenarios import SCENARIOS


def describe(trial):
    """Return a trial's causes, its what-ifs that are over 5% out, and its findings."""
    parts = [trial.workload + ("" if trial.is_shown else " (cause not shown)")]
    if trial.is_attributed:
        planted, right, claimed, wrong = trial.attribution
        if planted:
            parts.append(
                f"${planted:.2f}: {right / planted:.1%} right, {claimed / planted:.1%} claimed"
            )
        parts += [f"WRONG {cause}/{detail} ${usd:.3f}" for (cause, detail), usd in wrong.items()]
    errors = [(policy, trial.policy_error(policy)) for policy in trial.what_ifs]
    parts += [f"{policy} {error:+.1%}" for policy, error in errors if abs(error) > 0.05]
    parts += [
        f"{row['confidence']} {row['kind']} ${row['saving_usd']:.2f}"
        f" (really ${trial.real_saving([row]):.2f})"
        for row in trial.plan
    ]
    return " | ".join(parts)


def summary(trials):
    """Return the figures for some trials, by heading."""
    attributions = [trial.attribution for trial in trials if trial.is_attributed]
    planted = sum(each.planted_usd for each in attributions)
    right = sum(each.right_usd for each in attributions)
    wrong = sum(sum(each.wrong_usd.values()) for each in attributions)
    errors = [
        abs(trial.policy_error(policy))
        for trial in trials
        for policy in trial.what_ifs
        if policy not in ("current", "off")
    ]
    return {
        "Workloads": len(trials),
        "Lost dollars with the planted cause": f"{right / planted:.1%}" if planted else "-",
        "With a wrong cause": f"{wrong / planted:.1%}" if planted else "-",
        "What-ifs within 5%": f"{sum(error <= 0.05 for error in errors)} of {len(errors)}",
        "Median error": f"{median(errors or [0]):.1%}",
        "Largest error": f"{max(errors, default=0):.1%}",
    }


def print_table(trials):
    rows = []
    for is_shown in (True, False):
        for detail in DETAILS:
            group = [each for each in trials if (each.detail, each.is_shown) == (detail, is_shown)]
            if group:
                labels = {"Log": detail, "Can show the cause": "yes" if is_shown else "no"}
                rows.append(labels | summary(group))
    print_rows(rows)


def plan_summary(draws):
    """Return the figures for some random workloads, by heading."""
    errors = [abs(draw.error(draw.plan())) for draw in draws if draw.plan(["firm"])]
    return {
        "Workloads": len(draws),
        "With a firm finding": len(errors),
        "With a wrong cause": sum(bool(draw.wrong_findings()) for draw in draws),
        "Plan within 5%": sum(error <= 0.05 for error in errors),
        "Median error": f"{median(errors or [0]):.1%}",
        "Largest error": f"{max(errors, default=0):.0%}",
    }


def print_plans(draws):
    groups = defaultdict(list)
    for draw in draws:
        groups[draw.group].append(draw)
    print_rows([{"Cache and log": name} | plan_summary(groups[name]) for name in sorted(groups)])


def print_rows(rows):
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        click.echo(f"| {' | '.join(map(str, cells))} |")
    click.echo()


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@click.option("--seed", default=0, help="The seed of the traffic. The tests use 0.")
@click.option("--draws", default=0, help="Try this many random workloads, not the scenarios.")
@click.option("--each", is_flag=True, help="Also print a line per workload.")
@click.option("--keep", type=Path, help="A new folder in which to leave the log and the store.")
def main(names, seed, draws, each, keep):
    chosen = {
        name: scenario
        for name, scenario in SCENARIOS.items()
        if not names or any(part in name for part in names)
    }
    if not chosen:
        raise click.UsageError(f"The scenarios are: {', '.join(SCENARIOS)}")
    with tempfile.TemporaryDirectory() as scratch:
        if keep:
            keep.mkdir(parents=True)
        folder = keep or Path(scratch)
        tried = (
            run_draws(folder, draws, seed) if draws else run_trials(folder, chosen, seed).values()
        )
    if each:
        click.echo("\n".join(map(str if draws else describe, tried)))
    (print_plans if draws else print_table)(tried)


if __name__ == "__main__":
    main()
