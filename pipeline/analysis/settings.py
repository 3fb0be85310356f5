"""The config and the selection as SQL macros and small tables.

Under defaults each macro is its argument or a constant, and DuckDB folds it away.
"""

import inspect
from fnmatch import fnmatchcase
from functools import cached_property

import msgspec

from ..config import Workload
from ..prices import CacheRule, rules_table
from ..prices.names import is_named
from ..prices.rules import RULE_TYPES
from ..prices.table import overrides, prices_version, quota
from ..selection import ONE_DAY, utc_offsets
from ..store.manifest import Tally
from .literals import case, create_macro, create_table, create_view, is_among, literal
from .scope import Scope

UNLABELLED = "unlabelled"


class Settings:
    """Each public method returns the SQL that creates the macro or table of its name."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.config = scope.config

    @cached_property
    def workload_names(self) -> dict[str, str]:
        """The name that each stored workload is shown under."""
        days = self.scope.snapshot.days.values()
        labels = sorted({workload or UNLABELLED for day in days for workload in day.workloads})
        renames = [
            (pattern, name)
            for name, workload in self.config.workloads.items()
            for pattern in workload.matches
        ]
        return {
            label: next((name for pattern, name in renames if fnmatchcase(label, pattern)), label)
            for label in labels
        }

    @cached_property
    def rules(self) -> list[CacheRule]:
        return rules_table((key[:2] for key in self.scope.price_keys), self.config)

    def workload_name(self) -> str:
        label = f"coalesce(workload, {literal(UNLABELLED)})"
        return create_macro("workload_name(workload)", _renaming(label, self.workload_names))

    def team_name(self) -> str:
        teams = [
            (f"workload_name(workload) = {literal(name)}", workload.team)
            for name, workload in self.config.workloads.items()
            if workload.team
        ]
        return create_macro("team_name(workload, team)", case(teams, "team"))

    def is_team_chosen(self) -> str:
        teams = self.scope.selection.teams
        test = is_among("team_name(workload, team)", teams) if teams else "true"
        return create_macro("is_team_chosen(workload, team)", test)

    def model_name(self) -> str:
        names = {model: self.config.model_name(model) or model for model in self.scope.models}
        return create_macro("model_name(model)", _renaming("model", names))

    def is_in_window(self) -> str:
        window, span = self.scope.window, self.scope.span
        bounds = []
        days = list(self.scope.timed_days.values())
        if window.since and days and days[0].first_at < window.since:
            bounds.append(f"started_at >= {literal(window.since)}")
        if window.until:
            bounds.append(f"started_at < {literal(window.until)}")
        if span and self.scope.stray_days and not self.scope.has_strays:
            bounds.append(f"started_at between {literal(span[0])} and {literal(span[1])}")
        test = " and ".join(bounds) or "true"
        if bounds and window.has_untimed:
            test = f"coalesce({test}, true)"
        return create_macro("is_in_window(started_at)", test)

    def is_chosen(self) -> str:
        selection = self.scope.selection
        tests = []
        if selection.workloads:
            tests.append(is_among("workload_name(workload)", selection.workloads))
        if selection.providers:
            tests.append(is_among("provider", map(str.lower, selection.providers)))
        if selection.models:
            models = [
                model
                for model in self.scope.models
                if any(is_named(self.config.model_name(model), name) for name in selection.models)
            ]
            tests.append(is_among("model", models))
        return create_macro("is_chosen(workload, provider, model)", " and ".join(tests) or "true")

    def local_time(self) -> str:
        """Spell out the zone's offsets over the stored days: DuckDB's own conversion is slow."""
        now = self.scope.now
        *earlier, (_, last_offset) = utc_offsets(
            self.scope.window.timezone, *self.scope.span or (now, now)
        )
        offset = case(
            ((f"utc_time < {literal(end)}", micros) for end, micros in earlier), str(last_offset)
        )
        shifted = f"make_timestamp(epoch_us(utc_time) + {offset})"
        return create_macro(
            "local_time(utc_time)", shifted if earlier or last_offset else "utc_time"
        )

    def default_ttl(self) -> str:
        others = [
            (_is_for(rule), rule.default_ttl_seconds)
            for rule in self.rules
            if rule.default_ttl_seconds != 300
        ]
        return create_macro("default_ttl(provider, model)", case(others, "300"))

    def other_write_multiple(self) -> str:
        """The write price over the input price, at a TTL that has no column for its writes."""
        others = [
            (f"{_is_for(rule)} and ttl_seconds = {ttl}", multiple)
            for rule in self.rules
            for ttl, multiple in rule.write_multiples.items()
            if ttl not in (rule.default_ttl_seconds, rule.long_ttl_seconds)
        ]
        signature = "other_write_multiple(provider, model, ttl_seconds)"
        return create_macro(signature, case(others, "null::double"))

    def if_logged(self) -> str:
        """A value that rests on a column, folded to a constant if no stored request has that."""
        filled = {name for day in self.scope.snapshot.days.values() for name in day.columns}
        test = is_among("column_name", sorted(filled))
        return create_macro(
            "if_logged(column_name, value, otherwise)", f"if({test}, value, otherwise)"
        )

    def token_limit(self) -> str:
        branches = []
        for limit in sorted(self.config.rate_limits, key=lambda limit: limit.account is None):
            pools = {
                quota(rule.provider, rule.model)[0]
                for rule in self.rules
                if is_named(rule.model, limit.model)
            }
            pools |= {quota(rule.provider, limit.model)[0] for rule in self.rules}
            test = is_among("pool", sorted(filter(None, pools)))
            if limit.account is not None:
                test += f" and account = {literal(limit.account)}"
            branches.append((test, limit.input_tokens_per_minute))
        return create_macro("token_limit(account, pool)", case(branches, "null::bigint"))

    def quotas(self) -> str:
        types = dict.fromkeys(("provider", "model", "pool"), "varchar") | {"output_weight": "int"}
        rows = (
            (rule.provider, rule.model, *quota(rule.provider, rule.model)) for rule in self.rules
        )
        return create_table("quotas", types, rows)

    def settings(self) -> str:
        return create_view("settings", "select unnest(setting_values())")

    def setting(self) -> str:
        """A constant, which costs less to plan than a join with `settings`."""
        return create_macro("setting(name)", "setting_values()[name]")

    def setting_values(self) -> str:
        scope, window = self.scope, self.scope.window
        data_since, data_until = scope.span or (None, None)
        counted = scope.days.keys() - scope.stray_days.keys()
        days = [day for name, day in scope.timed_days.items() if name in counted]
        window_days = 1.0
        if days:
            first_at = max(days[0].first_at, window.since or days[0].first_at)
            last_at = min(days[-1].last_at, window.until or days[-1].last_at)
            window_days = max((last_at - first_at) / ONE_DAY, 1.0)
            # A month of logs never begins and ends on the stroke of midnight.
            if abs(window_days - round(window_days)) < window_days / 100:
                window_days = round(window_days)
        values = {
            "timezone": ("varchar", window.timezone),
            "since": ("timestamp", window.since),
            "until": ("timestamp", window.until),
            "window_days": ("double", window_days),
            "data_since": ("timestamp", data_since),
            "data_until": ("timestamp", data_until),
            "ends_at": ("timestamp", min(filter(None, (window.until, data_until)), default=None)),
            "is_filtered": ("boolean", bool(scope.selection.workloads or scope.selection.teams)),
            "keepalive_minutes": ("bigint", self.config.analysis.keepalive_minutes),
            "min_saving_usd": ("double", self.config.analysis.min_saving_usd),
            "max_reject_share": ("double", self.config.check.max_reject_share),
            "prices_version": ("varchar", prices_version()),
            "prices_checked_on": ("date", overrides()["checked_on"]),
        }
        fields = (f"'{name}': {literal(value)}::{kind}" for name, (kind, value) in values.items())
        return create_macro("setting_values()", "{" + ", ".join(fields) + "}")

    def workload_settings(self) -> str:
        rows = []
        for name in sorted(set(self.workload_names.values())):
            workload = self.config.workloads.get(name, Workload())
            rows.append((name, workload.billing, workload.team))
        types = dict.fromkeys(("workload", "billing", "team"), "varchar")
        return create_table("workload_settings", types, rows)

    def cache_rules(self) -> str:
        rows = ([getattr(rule, name) for name in RULE_TYPES] for rule in self.rules)
        return create_table("cache_rules", RULE_TYPES, rows)

    def ingest_runs(self) -> str:
        counts = [field.name for field in msgspec.structs.fields(Tally) if field.type is int]
        types = {"finished_at": "timestamp"} | dict.fromkeys(counts, "bigint")
        rows = ([getattr(run, name) for name in types] for run in self.scope.snapshot.runs)
        return create_table("ingest_runs", types, rows)


NAMES = [name for name, _ in inspect.getmembers(Settings, inspect.isfunction) if name[0] != "_"]


def _is_for(rule: CacheRule) -> str:
    return (
        f"provider is not distinct from {literal(rule.provider)} and model = {literal(rule.model)}"
    )


def _renaming(expression: str, names: dict[str, str]) -> str:
    stored_names: dict[str, list[str]] = {}
    for stored, name in names.items():
        if stored != name:
            stored_names.setdefault(name, []).append(stored)
    branches = ((is_among(expression, stored), name) for name, stored in stored_names.items())
    return case(branches, expression)
