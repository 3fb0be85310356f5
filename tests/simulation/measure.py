"""Hold the product's answers for each scenario to what the simulator knows."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from tests.simulation.cache import simulate
from tests.simulation.calls import WRITE_FACTORS
from tests.simulation.logs import DETAILS, wrapped
from tests.simulation.policies import bill_under
from tests.simulation.product import ingest_records, read_views
from tests.simulation.scenarios import Scenario, never_expiring


class Attribution(NamedTuple):
    """Dollars lost to the planted fault, and what `misses` made of them."""

    planted_usd: float
    right_usd: float  # Named rightly, counting no call for more than it lost.
    claimed_usd: float  # Put down to the planted cause.
    wrong_usd: dict  # By (cause, detail), put down to what the call did not suffer.


@dataclass
class Trial:
    """A scenario logged in one degree of detail, and the product's rows for it by view."""

    workload: str
    scenario: Scenario
    detail: str
    calls: list
    cured: list
    rows: dict = field(default_factory=dict)

    @property
    def is_shown(self):
        return self.detail in self.scenario.shown_by

    @property
    def is_attributed(self):
        """Whether every miss has a known cause: the planted one, or an ordinary expiry."""
        return self.scenario.cause is not None or self.calls is self.cured

    @cached_property
    def served(self):
        return simulate(self.calls)

    @property
    def bill(self):
        return sum(served.input_usd for served in self.served)

    @property
    def is_assumed(self):
        """Whether the log leaves the product to assume what uncached prompts share."""
        call = self.calls[0]
        is_uncached = not any(served.written or served.read for served in self.served)
        return is_uncached and (self.detail == "counts" or (self.detail == "ids" and call.session))

    def records(self):
        # An account of its own keeps each trial's cache apart, as it is in the simulator.
        account = {"account": self.workload}
        return (wrapped(served, self.detail) | account for served in self.served)

    @cached_property
    def attribution(self):
        scenario, cured = self.scenario, simulate(self.cured)
        planted = losses(self.served, cured)
        # Traffic with another fault can also have pauses that only a longer TTL would bridge.
        expired = losses(cured, simulate(never_expiring(self.cured)))
        # Two of its calls can also start together by chance.
        incidental = {
            "expired": expired,
            "concurrent": losses(self.served, simulate(self.calls, is_instant=True)),
        }
        details = (scenario.detail, scenario.detail if self.detail == "bodies" else None)
        named, wrong = defaultdict(float), defaultdict(float)
        for row in self.rows["misses"]:
            call_id, cause = row["request_id"], row["cause"]
            is_planted = cause == scenario.cause and row["detail"] in details
            is_open = cause in ("unexplained", "best_effort") or row["is_guess"]
            if is_planted and (call_id in planted or call_id in expired):
                named[call_id] += row["lost_usd"]
            elif not (is_open or call_id in incidental.get(cause, ())):
                wrong[cause, row["detail"]] += row["lost_usd"]
        # Without bodies, nothing says that a session's first turn repeats another session's head.
        shown = [
            call.id
            for call in self.calls
            if call.id in planted
            and call.id not in expired
            and (self.detail == "bodies" or call.prefix or call.turn)
        ]
        return Attribution(
            sum(planted[call_id] for call_id in shown),
            sum(min(planted[call_id], named[call_id]) for call_id in shown),
            sum(named[call_id] for call_id in shown),
            dict(wrong),
        )

    def bill_under(self, policy):
        """Re-run under a policy. Turning caching on puts the markers in the right places."""
        if policy == "current":
            return self.bill
        is_turned_on = not any(call.marks for call in self.calls)
        return bill_under(policy, self.cured if is_turned_on else self.calls)

    @cached_property
    def what_ifs(self):
        """The product's dollars for each policy that it prices on all of the models."""
        dollars = defaultdict(list)
        for row in self.rows["policies"]:
            dollars[row["policy"]].append(row["input_usd"])
        models = len(dollars["current"])
        return {policy: sum(each) for policy, each in dollars.items() if len(each) == models}

    def policy_error(self, policy):
        """Return by how much a what-if is above the re-run, as a share of the re-run."""
        return self.what_ifs[policy] / self.bill_under(policy) - 1

    @property
    def plan(self):
        return [row for row in self.rows["findings"] if row["saving_usd"] is not None]

    def error(self, followed):
        return plan_error(followed, self.bill, self.real_saving(followed))

    def real_saving(self, followed):
        """Return what following findings saves, taking any fix to be the planted fault's cure."""
        policy = next((row["policy"] for row in followed if row["policy"]), "current")
        is_cured = any(row["policy"] is None for row in followed)
        return self.bill - (bill_under(policy, self.cured) if is_cured else self.bill_under(policy))


def plan_error(followed, bill_before, saving):
    """Return the promise less a re-run's saving, over that or its bill, whichever is more."""
    promise = sum(row["saving_usd"] for row in followed)
    return (promise - saving) / max(saving, bill_before - saving)


def losses(traffic, cured):
    """Return, by call id, the dollars paid to process tokens that the cured call read."""
    fresh_if_cured = {served.call.id: served.fresh for served in cured}
    lost = {}
    for served in traffic:
        model = served.call.model
        tokens = served.fresh - fresh_if_cured[served.call.id]
        factor = max((WRITE_FACTORS.get(ttl, 1) for ttl in served.writes), default=1)
        # A trace id moves the size of a prompt by a few tokens.
        if tokens > 10:
            lost[served.call.id] = tokens * (model.input_price * factor - model.read_price) / 1e6
    return lost


def run_trials(folder, scenarios, seed=0):
    """Log every scenario in every degree of detail into one store. Return the trials by name."""
    trials = {
        workload: Trial(workload, scenario, detail, *scenario.build(workload, seed))
        for name, scenario in scenarios.items()
        for detail in DETAILS
        for workload in [f"{name}.{detail}"]
    }
    ingest_records(folder, (record for trial in trials.values() for record in trial.records()))
    views = read_views(folder, "misses", "policies", "findings")
    for workload, trial in trials.items():
        trial.rows = {view: rows[workload] for view, rows in views.items()}
    return trials
