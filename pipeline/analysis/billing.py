"""The tables under the views that hold the logs against providers' reports."""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from ..config import find_zone
from ..parameters import parameters
from ..prices.names import SNAPSHOT, is_covered, is_named, undated_name
from ..prices.table import rate_inputs
from ..selection import Selection
from ..store import UNTIMED
from .catalog import sql_files
from .files import select_files, write_parquet
from .literals import create_macro, create_table, create_view, is_among, literal

if TYPE_CHECKING:
    from .warehouse import Warehouse

ROW_TYPES = {
    "day": "date",
    **dict.fromkeys(("provider", "model", "token_class"), "varchar"),
    **dict.fromkeys(("is_tokens", "is_partial", "is_disputed", "is_priced"), "boolean"),
    **{f"{name}_tokens": "bigint" for name in ("logged", "billed", "unstated", "estimated")},
    **{f"{name}_usd": "double" for name in ("computed", "billed", "missing_traffic")},
    **dict.fromkeys(("price_difference_usd", "plain_multiple"), "double"),
}
# Reports have no requests or workloads, and always state the cache's counts.
AS_HOURLY_USAGE = """
from hourly_sums
union all by name
select
    * exclude (token_hit_rate),
    day::timestamp as hour,
    hour as first_at,
    hour + interval '23:59:59' as last_at,
    'all usage' as workload,
    0::bigint as requests,
    0::bigint as known_requests,
    0::bigint as unpriced_requests,
    prompt_tokens as known_prompt_tokens,
    if(input_usd is null, prompt_tokens, 0) as unpriced_tokens
from billed_usage
"""


class BillModel(NamedTuple):
    """One spelling of a model, and the name that all its spellings are shown under."""

    provider: str | None
    model: str
    shown: str
    config_name: str
    # "price" or "discount" if the config has one for this model in particular.
    own_terms: str | None


class Billing:
    def __init__(self, warehouse: "Warehouse") -> None:
        self.warehouse = warehouse
        self.config = warehouse.config
        self.bills = warehouse.snapshot.bills

    def provided(self) -> dict[str, Callable[[], str]]:
        """Return, by name, a function that gives the SQL to create each table or macro."""
        types = dict.fromkeys(BillModel._fields, "varchar")
        untimed = self.warehouse.snapshot.days.get(UNTIMED)
        providers = sorted({key.provider or "" for key in untimed.price_keys}) if untimed else []
        provided = {
            "has_untimed": lambda: create_macro("has_untimed(name)", is_among("name", providers)),
            "max_drift": lambda: create_macro("max_drift()", literal(self.config.bills.max_drift)),
            "bill_models": lambda: create_table("bill_models", types, self._models()),
            "stored_bills": lambda: create_view("stored_bills", self._select_lines()),
            "bill_rows": lambda: create_view("bill_rows", self._select_rows()),
        }
        if self.bills and not self.warehouse.snapshot.rows:
            provided["stored_hours"] = lambda: create_view("stored_hours", AS_HOURLY_USAGE)
        return provided

    def _models(self) -> list[BillModel]:
        """Logs and reports spell a model differently. The logs' spelling is shown, if just one."""
        config, days = self.config, self.warehouse.snapshot.days.values()
        logged = {config.model_name(key.model) for day in days for key in day.price_keys}
        spellings = defaultdict(set)
        for provider, stored, *_ in self.warehouse.scope.price_keys if self.bills else ():
            if model := config.model_name(stored):
                plain = re.sub(r"[^a-z0-9]|instruct", "", undated_name(model))
                spellings[provider, plain].add(model)
        models = []
        for (provider, _), names in spellings.items():
            shown = min(sorted(names & logged or names), key=len)
            terms = [("price", term) for term in config.prices]
            terms += [("discount", term) for term in config.discounts if term.model]  # type: ignore[misc]
            own = next((kind for kind, term in terms if is_covered(provider, shown, term)), None)
            undated = SNAPSHOT.sub("", shown)
            models += [BillModel(provider, name, shown, undated, own) for name in sorted(names)]
        return models

    def _select_lines(self) -> str:
        assert self.bills
        lines = select_files(self.warehouse.store.fetch([self.bills.name]), {})
        since, until = literal(self.warehouse.window.since), literal(self.warehouse.window.until)
        return f"{lines} where started_at >= {since} and started_at < {until}"

    def _select_rows(self) -> str:
        """Compare whole UTC days, with the dates that the window has in its own zone."""
        warehouse, selection = self.warehouse, self.warehouse.selection
        nothing = select_files([], ROW_TYPES)
        # A report knows no workloads or teams.
        if not self.bills or selection.workloads or selection.teams:
            return nothing
        first, last = self.bills.first_at.date(), self.bills.last_at.date()
        if since := warehouse.window.since:
            first = max(first, self._local_day(since))
        if until := warehouse.window.until:
            last = min(last, self._local_day(until - datetime.timedelta.resolution))
        if first > last:
            return nothing

        def write(path: Path) -> None:
            whole = warehouse.narrowed(Selection(str(first), str(last), "UTC"))
            with whole.connection:
                whole.materialize("billed_days")
                whole.require("compared_bills")
                write_parquet(whole.connection, "from compared_bills", path)

        days = warehouse.snapshot.days.items()
        files = [day.files for name, day in days if str(first) <= name <= str(last)]
        sql = [file.text for file in sql_files().values()]
        inputs = first, last, self.bills.name, files, self._models(), self.config, parameters(), sql
        path = warehouse.scope.cached(
            "bills-{}.parquet", msgspec.json.encode(inputs) + rate_inputs([], self.config), write
        )
        tests = ["true"]
        if selection.providers:
            tests.append(is_among("provider", map(str.lower, selection.providers)))
        if selection.models:
            named = (
                m.shown
                for m in self._models()
                for name in selection.models
                if is_named(m.model, name)
            )
            tests.append(is_among("model", named))
        return f"{select_files([path], {})} where {' and '.join(tests)}"

    def _local_day(self, moment: datetime.datetime) -> datetime.date:
        zone = find_zone(self.warehouse.window.timezone)
        return moment.replace(tzinfo=datetime.UTC).astimezone(zone).date()
