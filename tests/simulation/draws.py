"""Workloads drawn at random: model, shape, sizes, block counts, rates, TTL and up to two faults."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from math import exp, log
from random import Random
from typing import NamedTuple

from tests.simulation import faults
from tests.simulation.cache import bill, simulate
from tests.simulation.calls import (
    BEDROCK_OPUS,
    GPT_4_1,
    GPT_5_4,
    HOUR,
    OPUS,
    OPUS_5_5,
    SONNET,
    TERRA,
)
from tests.simulation.logs import DETAILS, wrapped
from tests.simulation.measure import plan_error
from tests.simulation.policies import bill_under
from tests.simulation.product import ingest_records, read_views
from tests.simulation.traffic import START, Application

MODELS = (SONNET, OPUS, OPUS_5_5, BEDROCK_OPUS, TERRA, GPT_4_1, GPT_5_4)
CONVERSATIONS = ("chat", "agent")
ONE_OFFS = ("batch", "documents", "fan_out")
MARKED, WITH_MARKS = ("marked",), ("marked", "implicit")

NEED_BODIES = {
    *("timestamp", "random_id", "tool_order", "key_order", "system_edited", "history_edited"),
    *("settings_changed", "many_blocks", "marked_late", "head_only"),
}
PROMISED = "Claude, faults in sight"
UNPROMISED = "OpenAI, faults in sight"
HIDDEN = "Any, a fault in a body that is not logged"


class Fault(NamedTuple):
    plant: Callable
    cured_by: tuple[str, ...]  # The kinds of finding whose action ends it.
    shapes: tuple[str, ...] = CONVERSATIONS + ONE_OFFS
    mechanisms: tuple[str, ...] = (*WITH_MARKS, "automatic")


def fault_groups(random):
    """Return faults in the order of planting. Two of one group would edit the same thing."""
    stable, marker = ("stabilise_prefix",), ("move_marker",)
    deployments = ("east", "west", "north", "south")[: random.randint(2, 4)]
    many_blocks = partial(faults.many_blocks, pieces=random.randint(21, 30))
    return [
        {"concurrent": Fault(faults.concurrent, ("warm_before_fan_out",), ("fan_out",))},
        {
            "timestamp": Fault(faults.timestamp, ("move_volatile_value", *stable)),
            "random_id": Fault(faults.random_id, ("move_volatile_value", *stable)),
            "tool_order": Fault(faults.tool_order, ("sort_tools", *stable)),
            "key_order": Fault(faults.key_order, ("sort_keys", *stable)),
            "system_edited": Fault(faults.system_edited, stable, CONVERSATIONS),
            "history_edited": Fault(faults.history_edited, stable, CONVERSATIONS),
            "settings_changed": Fault(faults.settings_changed, stable, CONVERSATIONS, MARKED),
        },
        {
            "many_blocks": Fault(many_blocks, marker, ("chat",), MARKED),
            "marked_late": Fault(faults.marked_after_question, marker, ONE_OFFS, WITH_MARKS),
            "head_only": Fault(faults.marked_at_head_only, marker, CONVERSATIONS, MARKED),
            "not_enabled": Fault(faults.not_enabled, ("turn_on",), mechanisms=MARKED),
            "marks_dropped": Fault(
                faults.marks_dropped, ("fix_gateway", "turn_on"), mechanisms=MARKED
            ),
        },
        {
            "rerouted": Fault(
                partial(faults.rerouted, deployments=deployments), ("route_by_prefix",)
            )
        },
    ]


def healthy_calls(workload, random, model, shape):
    def scale(least, most):
        """Draw evenly over orders of magnitude."""
        return exp(random.uniform(log(least), log(most)))

    def sizes(least, most):
        middle = scale(least, most)
        return round(middle * 0.6), round(middle * 1.4)

    app = Application(
        workload,
        model,
        head_tokens=round(scale(1500, 12_000)),
        tools=random.randint(2, 8),
        ttl=HOUR if model.mechanism == "marked" and random.random() < 0.25 else None,
        seed=random.random(),
    )
    start = START + random.uniform(0, 24) * HOUR
    starts = partial(app.arrivals, pause=sizes(30, 3000), start=start)
    breaks = (random.choice((0, 0.1, 0.3)), sizes(400, 4000))
    if shape == "chat":
        turns = (4, random.randint(5, 9))
        pause, opening, message = sizes(20, 500), sizes(200, 6000), sizes(60, 1500)
        return app.chat(starts(10), turns, pause, breaks, opening, message)
    if shape == "agent":
        return app.agent(starts(7), (5, random.randint(8, 14)), breaks, sizes(100, 1500))
    if shape == "documents":
        asked = (2, random.randint(3, 7))
        return app.documents(starts(16), sizes(1000, 8000), asked, sizes(20, 600))
    if shape == "fan_out":
        return app.fan_out(starts(9), sizes(1000, 8000), random.randint(4, 10))
    return app.batch(starts(60), sizes(50, 2000))


@dataclass
class Draw:
    """One workload, how much its log shows, and the product's findings for it."""

    workload: str
    detail: str
    shape: str
    healthy: list
    planted: dict[str, Fault]
    rows: dict = field(default_factory=dict)

    @classmethod
    def of(cls, name):
        random = Random(name)
        model, shape = random.choice(MODELS), random.choice(CONVERSATIONS + ONE_OFFS)
        groups = [
            [
                (name, fault)
                for name, fault in group.items()
                if shape in fault.shapes and model.mechanism in fault.mechanisms
            ]
            for group in fault_groups(random)
        ]
        groups = [group for group in groups if group]
        chosen = sorted(random.sample(range(len(groups)), random.choice((0, 1, 1, 2, 2))))
        planted = dict(random.choice(groups[index]) for index in chosen)
        detail = random.choice((*DETAILS, *DETAILS[:2]))
        return cls(name, detail, shape, healthy_calls(name, random, model, shape), planted)

    def calls(self, followed=()):
        """Return the traffic with the faults that these findings leave in it."""
        kinds, calls = {finding["kind"] for finding in followed}, self.healthy
        for fault in self.planted.values():
            if kinds.isdisjoint(fault.cured_by):
                calls = fault.plant(calls)
        return calls

    @cached_property
    def bill(self):
        return bill(self.calls())

    def records(self):
        account = {"account": self.workload}
        return (wrapped(served, self.detail) | account for served in simulate(self.calls()))

    def plan(self, confidence=("firm", "weak")):
        priced = (row for row in self.rows["plan_steps"] if row["saving_usd"] is not None)
        return [row for row in priced if row["confidence"] in confidence]

    def real_saving(self, followed):
        """Re-run the traffic with exactly these actions."""
        policy = next((row["policy"] for row in followed if row["policy"]), "current")
        return self.bill - bill_under(policy, self.calls(followed))

    def error(self, followed):
        return plan_error(followed, self.bill, self.real_saving(followed))

    def wrong_findings(self):
        """Return the firm findings that name a fault which the traffic does not have."""
        cures = {kind for fault in self.planted.values() for kind in fault.cured_by}
        if self.detail == "bodies" and "marks_dropped" in self.planted:
            cures.remove("turn_on")
        is_policy = ("change_ttl", "keep_alive", "turn_off")
        return [row for row in self.plan(["firm"]) if row["kind"] not in (*cures, *is_policy)]

    @property
    def group(self):
        """Name what bounds the accuracy: whether hits are certain, and faults can be seen."""
        if self.detail != "bodies" and not NEED_BODIES.isdisjoint(self.planted):
            return HIDDEN
        return PROMISED if self.healthy[0].model.mechanism == "marked" else UNPROMISED

    def __str__(self):
        model = self.healthy[0].model.name
        return " ".join([self.workload, model, self.shape, self.detail, *self.planted])


def run_draws(folder, number, seed=0):
    """Log this many random workloads into one store, and return them with their findings."""
    draws = [Draw.of(f"draw-{seed}-{index}") for index in range(number)]
    ingest_records(folder, (record for draw in draws for record in draw.records()))
    views = read_views(folder, "plan_steps", "policies")
    for draw in draws:
        draw.rows = {view: rows[draw.workload] for view, rows in views.items()}
    return draws
