"""Finds the derived tables' files for a selection, and has the missing ones built.

A batch's files are named by a hash of all that they depend on, which is its days and the week
before them. Late data therefore rebuilds just what it can affect, and nothing needs a lock.
"""

import hashlib
from collections.abc import Collection, Sequence
from concurrent.futures import Executor

from ..prices import rules_table
from ..progress import progress
from ..store import Day
from .batches import UNTIMED_NUMBER, Batch, day_number, group_days
from .linking import LAST_USES, TABLES, Task, build_here, build_on, recipe, select_cached
from .settings import Settings

FOLLOWED_DAYS = 7


def derive(settings: Settings, cluster: Executor | None = None) -> dict[str, str]:
    """Return a query for each derived table in the scope, building the files that are missing."""
    plan = Plan(settings)
    wanted = {day_number(day) for day in settings.scope.days}
    # With no days, an empty batch still gives the tables their columns.
    batches = [batch for batch in plan.batches if wanted.intersection(batch)] or [()]
    if stale := plan.lacking(batches, TABLES):
        context = {earlier for batch in stale for earlier in plan.context(batch)}
        # In order on one machine, each batch leaves the last uses that the next one needs.
        bare = plan.lacking(context if cluster else context - set(stale), [LAST_USES])
        rounds = [
            [plan.task(batch, [LAST_USES]) for batch in bare],
            [plan.task(batch, [LAST_USES, *TABLES]) for batch in stale],
        ]
        with progress("Linking requests", sum(map(len, rounds))) as advance:
            for tasks in rounds:
                for _ in build_on(cluster, tasks) if cluster else build_here(tasks):
                    advance(1)
        plan.store.sweep_cache(
            {plan.name(table, batch) for table in (LAST_USES, *TABLES) for batch in plan.batches}
        )
    condition = "" if UNTIMED_NUMBER in wanted else f" where day_number != {UNTIMED_NUMBER}"
    return {
        table: select_cached(plan.store, [plan.name(table, batch) for batch in batches], condition)
        for table in TABLES
    }


class Plan:
    """The batches of one snapshot, and the names of their files."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.store = settings.scope.store
        self.days = {day_number(name): day for name, day in settings.scope.snapshot.days.items()}
        self.inputs = {number: self._inputs(day) for number, day in self.days.items()}
        self.batches = group_days(self.days, lambda batch: not self.lacking([batch], [LAST_USES]))

    def name(self, table: str, batch: Batch) -> str:
        numbers = batch if table == LAST_USES else (*self._week_before(batch), *batch)
        inputs = recipe() + "".join(self.inputs[number] for number in numbers) + str(batch)
        return f"{table}-{hashlib.sha256(inputs.encode()).hexdigest()[:24]}.parquet"

    def context(self, batch: Batch) -> list[Batch]:
        """Return the batches that hold the week before this one."""
        week = set(self._week_before(batch))
        return [earlier for earlier in self.batches if week.intersection(earlier)]

    def lacking(self, batches: Collection[Batch], tables: Sequence[str]) -> list[Batch]:
        return [
            batch
            for batch in sorted(batches)
            if not all(self.store.cached(self.name(table, batch)) for table in tables)
        ]

    def task(self, batch: Batch, tables: Sequence[str]) -> Task:
        settings = self.settings
        setup = (
            settings.cache_rules(),
            settings.default_ttl(),
            settings.model_name(),
            f"set variable keepalive_minutes = {settings.config.analysis.keepalive_minutes};",
        )
        return Task(
            self.store,
            "\n".join(setup),
            [self.days[number] for number in batch],
            [self.name(LAST_USES, earlier) for earlier in self.context(batch)],
            min(self._week_before(batch), default=0),
            {table: self.name(table, batch) for table in tables},
        )

    def _week_before(self, batch: Batch) -> list[int]:
        week = range(batch[0] - FOLLOWED_DAYS, batch[0]) if batch else ()
        return [number for number in week if number in self.days and number != UNTIMED_NUMBER]

    def _inputs(self, day: Day) -> str:
        config = self.settings.config
        pairs = sorted({key[:2] for key in day.price_keys}, key=str)
        rules = [rules_table([pair], config) for pair in pairs]
        return repr((day.files, rules, config.analysis.keepalive_minutes))
