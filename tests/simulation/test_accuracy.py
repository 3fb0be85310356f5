"""The product's causes, what-ifs and findings, against traffic whose truth is known.

To look into a failure: python -m benchmarks.accuracy_simulated NAME --each --keep FOLDER
"""

import pytest

from tests.simulation.faults import compacted, sliding_window
from tests.simulation.logs import DETAILS
from tests.simulation.measure import run_trials
from tests.simulation.scenarios import FAULTS, HEALTHY, SCENARIOS

FIXES = {
    "timestamp": "move_volatile_value",
    "random_id": "move_volatile_value",
    "tool_order": "sort_tools",
    "key_order": "sort_keys",
    "prefix_changed": "stabilise_prefix",
    "breakpoint": "move_marker",
    "rerouted": "route_by_prefix",
    "concurrent": "warm_before_fan_out",
    "not_enabled": "turn_on",
}
POLICY_FINDINGS = {
    "expired-batch": "1h",
    "expired-documents": "1h",
    "expired-chat": "1h",
    "expired-implicit": "12h",
    "1h-busy-agent": "5m",
    "12h-busy-agent": "30m",
    "5m-agent-that-waits": "5m_keepalive",
    "5m-rare-batch": "off",
    "5m-evicted": "1h",
    "off-slow-batch": "1h",
}


@pytest.fixture(scope="module")
def trials(tmp_path_factory):
    return run_trials(tmp_path_factory.mktemp("trials"), SCENARIOS)


def logged(names, is_shown=True):
    """Name the trials of these scenarios whose log can show the cause, or all of them."""
    return [
        f"{name}.{detail}"
        for name in names
        for detail in (SCENARIOS[name].shown_by if is_shown else DETAILS)
    ]


def failures(trials, names, check):
    """Return what a check finds wrong, by trial. One test per property keeps the store to one."""
    assert names
    return {name: found for name in names if (found := check(trials[name]))}


def test_95_percent_of_lost_dollars_get_the_planted_cause_and_90_without_bodies(trials):
    def check(trial):
        planted, right, claimed, _ = trial.attribution
        # An assumed prefix is the whole prompt, so its loss is a labelled ceiling.
        # After a cut in the history, the loss is by definition all of the shorter prompt.
        is_ceiling = trial.is_assumed or trial.scenario.plant in (compacted, sliding_window)
        ceiling = 1.35 if is_ceiling else 1.05
        least = 0.95 if trial.detail == "bodies" else 0.9
        if not least * planted <= right <= claimed <= ceiling * planted:
            return f"{right / planted:.1%} right, {claimed / planted:.1%} claimed"
        return None

    assert failures(trials, logged(FAULTS), check) == {}


@pytest.mark.parametrize(("details", "bound"), [(DETAILS[:2], 0.02), (DETAILS[2:], 0.05)])
def test_wrong_causes_are_under_2_percent_of_the_bill_and_5_with_counts_alone(
    trials, details, bound
):
    def check(trial):
        wrong = trial.attribution.wrong_usd
        return sum(wrong.values()) > bound * trial.bill and wrong

    names = logged(FAULTS | HEALTHY, is_shown=False)
    assert failures(trials, [name for name in names if name.endswith(details)], check) == {}


@pytest.mark.parametrize(("details", "bound"), [(DETAILS[:1], 0.05), (DETAILS[1:], 0.1)])
def test_what_ifs_are_within_5_percent_of_a_rerun_with_bodies_and_10_without(
    trials, details, bound
):
    def check(trial):
        # What rests on an assumed prefix may be too cheap, and never too dear.
        least = -1 if trial.is_assumed else -bound
        errors = {policy: trial.policy_error(policy) for policy in trial.what_ifs}
        return {
            name: f"{error:+.1%}" for name, error in errors.items() if not least <= error <= bound
        }

    names = [name for name in logged(SCENARIOS) if trials[name].detail in details]
    assert failures(trials, names, check) == {}


def test_the_bill_and_the_cost_without_a_cache_are_exact(trials):
    def check(trial):
        return [policy for policy in ("current", "off") if abs(trial.policy_error(policy)) > 1e-9]

    assert failures(trials, list(trials), check) == {}


def test_the_policy_in_force_costs_the_bill(trials):
    def check(trial):
        what_ifs = trial.what_ifs
        error = what_ifs.get("5m", what_ifs.get("30m", trial.bill)) / trial.bill - 1
        return any(call.marks for call in trial.calls) and abs(error) > 0.001 and f"{error:+.1%}"

    names = logged((FAULTS | HEALTHY).keys() - {"too-short"}, is_shown=False)
    assert failures(trials, names, check) == {}


def describe(trial):
    return [
        f"{row['confidence']} {row['kind']} {row['policy']}: ${row['saving_usd']:.2f}"
        f" of ${trial.real_saving([row]):.2f}"
        for row in trial.plan
    ] or "no finding"


def test_each_fault_gets_its_fix_and_no_other(trials):
    def check(trial):
        scenario = trial.scenario
        detail = scenario.detail if trial.detail == "bodies" else None
        kind = FIXES.get(detail, FIXES[scenario.cause])
        fixes = [row["kind"] for row in trial.plan if row["kind"] in FIXES.values()]
        return fixes != [kind] and describe(trial)

    names = logged(name for name, scenario in FAULTS.items() if scenario.cause in FIXES)
    assert failures(trials, names, check) == {}


def test_the_right_policy_is_recommended(trials):
    def check(trial):
        policy = POLICY_FINDINGS[trial.workload.split(".")[0]]
        is_right = [row["policy"] for row in trial.plan] == [policy]
        return not (is_right and abs(trial.error(trial.plan)) <= 0.05) and describe(trial)

    assert failures(trials, logged(POLICY_FINDINGS), check) == {}


def test_the_firm_findings_together_are_within_5_percent_of_a_rerun(trials):
    def check(trial):
        firm = [row for row in trial.plan if row["confidence"] == "firm"]
        return abs(trial.error(firm)) > 0.05 and describe(trial)

    assert failures(trials, logged(SCENARIOS), check) == {}


def test_healthy_traffic_is_told_to_change_nothing(trials):
    settled = ["1h-batch", "1h-chat", "1h-documents", "12h-batch", "1h-since-midway"]
    names = logged([*HEALTHY, *settled, "evicted-batch"])
    assert failures(trials, names, lambda trial: trial.plan and describe(trial)) == {}
