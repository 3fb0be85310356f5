"""The product's causes, what-ifs and findings, against traffic whose truth is known.

To look into a failure: python -m benchmarks.accuracy_simulated NAME --each --keep FOLDER
"""

import pytest

from tests.simulation import limits
from tests.simulation.faults import compacted, sliding_window
from tests.simulation.logs import DETAILS
from tests.simulation.measure import run_trials
from tests.simulation.policies import bill_under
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
    "1h-since-midway": "1h",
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


def test_lost_dollars_get_the_planted_cause(trials):
    def check(trial):
        planted, right, claimed, _ = trial.attribution
        # An assumed prefix is the whole prompt, so its loss is a labelled ceiling.
        # After a cut in the history, the loss is by definition all of the shorter prompt.
        is_ceiling = trial.is_assumed or trial.scenario.plant in (compacted, sliding_window)
        ceiling = 1.35 if is_ceiling else 1.05
        if not 0.95 * planted <= right <= claimed <= ceiling * planted:
            return f"{right / planted:.1%} right, {claimed / planted:.1%} claimed"
        return None

    assert failures(trials, logged(FAULTS), check) == {}


def assert_known(found, known):
    """Allow only the errors listed in `limits`. One that is mended must leave the list."""
    is_listed = {name: abs(error) <= known.get(name, 0) for name, error in found.items()}
    assert {name: round(found[name], 3) for name in found if not is_listed[name]} == {}
    assert known.keys() - found.keys() == set()


def test_no_dollar_gets_a_wrong_cause(trials):
    def check(trial):
        return sum(trial.attribution.wrong_usd.values()) / trial.bill

    found = failures(trials, logged(FAULTS | HEALTHY, is_shown=False), check)
    assert_known(found, limits.WRONG_CAUSES)


def test_what_ifs_are_within_5_percent_of_a_rerun(trials):
    found = {}
    for name in logged(SCENARIOS):
        trial = trials[name]
        # What rests on an assumed prefix is a bound: it may be too cheap, never too dear.
        least = -1 if trial.is_assumed else -0.05
        for policy in trial.what_ifs:
            if not least <= (error := trial.policy_error(policy)) <= 0.05:
                found[name, policy] = error
    assert_known(found, limits.WHAT_IFS)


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


def is_close(trial, finding):
    real = trial.real_saving(finding)
    return finding["saving_usd"] == pytest.approx(real, rel=0.1, abs=0.02 * trial.bill)


def describe(trial):
    return [
        f"{row['kind']} {row['policy']}: ${row['saving_usd']:.2f} of ${trial.real_saving(row):.2f}"
        for row in trial.rows["findings"]
    ] or "no finding"


def test_each_fault_gets_its_fix_and_no_other(trials):
    def check(trial):
        scenario = trial.scenario
        detail = scenario.detail if trial.detail == "bodies" else None
        kind = FIXES.get(detail, FIXES[scenario.cause])
        fixes = [row for row in trial.rows["findings"] if row["kind"] in FIXES.values()]
        if [row["kind"] for row in fixes] != [kind]:
            return describe(trial)
        share = fixes[0]["saving_usd"] / trial.real_saving(fixes[0])
        # An uncut history would cost more to read, which no log shows: the saving is a ceiling.
        if scenario.plant is sliding_window:
            return None if fixes[0]["confidence"] == "weak" and share >= 1 else describe(trial)
        # Session ids show nothing of first turns, whose head a fix would also keep.
        if trial.detail == "ids" and trial.calls[0].session and kind == "stabilise_prefix":
            return None if 0.8 <= share <= 1.05 else describe(trial)
        return None if is_close(trial, fixes[0]) else describe(trial)

    names = logged(name for name, scenario in FAULTS.items() if scenario.cause in FIXES)
    assert failures(trials, names, check) == {}


def test_the_right_policy_is_recommended(trials):
    def check(trial):
        policy = POLICY_FINDINGS[trial.workload.split(".")[0]]
        findings = trial.rows["findings"]
        is_right = [row["policy"] for row in findings] == [policy] and is_close(trial, findings[0])
        return None if is_right else describe(trial)

    assert failures(trials, logged(POLICY_FINDINGS), check) == {}


def test_firm_findings_followed_together_save_what_they_add_up_to(trials):
    def check(trial):
        firm = [row for row in trial.rows["findings"] if row["confidence"] == "firm"]
        if not firm:
            return None
        policy = next((row["policy"] for row in firm if row["policy"]), "current")
        is_fixed = any(row["policy"] is None for row in firm)
        if any(row["headline"].endswith("switch to the 1-hour TTL") for row in firm):
            policy = "1h"
        after = bill_under(policy, trial.cured) if is_fixed else trial.bill_under(policy)
        promised, real = sum(row["saving_usd"] for row in firm), trial.bill - after
        return promised > 1.1 * real + 1e-9 and f"promised ${promised:.2f}, really ${real:.2f}"

    assert failures(trials, list(trials), check) == {}


def test_healthy_traffic_gets_no_finding(trials):
    names = logged([*HEALTHY, "1h-batch", "1h-chat", "1h-documents", "12h-batch", "evicted-batch"])
    assert failures(trials, names, lambda trial: trial.rows["findings"]) == {}
