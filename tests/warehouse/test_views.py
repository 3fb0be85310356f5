"""How views are found, created and handed to other tools."""

import re
import subprocess
import sys

import duckdb
import pytest

import cachetally
from cachetally.analysis.catalog import public_views, sql_files
from cachetally.analysis.constants import constants
from cachetally.analysis.references import names_in_definition, names_in_query
from cachetally.analysis.settings import NAMES
from tests.warehouse.stores import call, make_store, pairs, warehouse_on

TOTAL = "select round(sum(input_usd), 6) from spend"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store") / "it's [a] *store=1"
    return make_store(folder, [call(uncached=10_000), call(at="2026-12-02", uncached=5000)])


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select misses, sum(gaps) as costs from spend order by 1 desc, gaps", "spend"),
        ('from "Costs" c join main.gaps using (misses), memory.main.spend', "costs gaps spend"),
        ("from (select 1, gaps from costs) as one, spend", "costs spend"),
        ("from (costs join gaps on true)", "costs gaps"),
        ("from costs join spend on coalesce(gaps, misses) > 0", "costs spend"),
        ("with gaps as (from costs) from gaps", "costs"),
        ("with gaps as materialized (from gaps) from gaps", "gaps"),
        ("select 'from gaps' -- from misses\n/* from spend */ from costs", "costs"),
        ("select 1 from costs where spend is distinct from gaps", "costs"),
        ("select extract(day from started_at), gaps from priced(costs)", "priced costs"),
        ("from query('select gaps from costs')", "costs"),
        ("pivot costs on model", "costs"),
        ("describe costs; summarize gaps; from query_table('spend')", "costs gaps spend"),
    ],
)
def test_only_names_used_as_tables_or_macros_are_references(sql, expected):
    known = {"costs", "gaps", "misses", "spend", "priced"}
    assert known.intersection(names_in_query(duckdb, sql)) == set(expected.split())


def test_our_own_definitions_are_read_as_duckdb_reads_them():
    """If this fails, name tables after `from` or `join`, and no CTE after a view that it reads."""
    opening = r"(?m)^create or replace (view|macro) \w+\s*(?:\([^()]*\))?\s*as\b(\s+table\b)?"
    known = {*sql_files(), *constants(), *NAMES, "rates"}
    for name, file in sql_files().items():
        kind, table = re.search(opening, file.definition).groups()
        query = re.sub(opening, "select" if kind == "macro" and not table else "", file.definition)
        parsed = known.intersection(names_in_query(duckdb, query))
        assert known.intersection(names_in_definition(file.definition)) - {name} == parsed, name


def test_a_second_small_query_loads_no_heavy_library(store):
    warehouse_on(store).require("costs")
    program = f"""
import sys
from cachetally.cli import main
main(["query", {TOTAL!r}, "--store", {store.location!r}], standalone_mode=False)
print({{"pyarrow", "polars", "genai_prices"}} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split()[-2:] == ["$0.0300", "set()"]


def test_a_materialized_view_is_not_read_from_the_store_again(tmp_path):
    store = make_store(tmp_path, [call(uncached=10_000)])
    warehouse = warehouse_on(store)
    warehouse.materialize("hourly_usage")
    for path in tmp_path.rglob("*.parquet"):
        path.unlink()
    assert [*warehouse.rows(TOTAL)[0].values()] == [0.02]
    assert pairs(warehouse, "select ttl_seconds, write_multiple from break_even")[3600] == 2


def test_connect_gives_every_view(store):
    with cachetally.connect(store.location, since="2026-12-02") as connection:
        assert connection.sql(TOTAL).fetchall() == [(0.01,)]
        assert set(public_views()) <= {name for (name,) in connection.sql("show tables").fetchall()}


def test_connect_says_when_there_is_no_store(tmp_path):
    with pytest.raises(cachetally.CachetallyError, match="no store"):
        cachetally.connect(tmp_path)


def test_plain_duckdb_opens_the_views_and_does_not_block_a_run(cli, write_log, tmp_path):
    def ingest(number):
        usage = {"input_tokens": 10_000, "output_tokens": 1}
        record = {
            "timestamp": f"2026-12-01T0{number}:00Z",
            "model": "claude-sonnet-5",
            "usage": usage,
        }
        cli("ingest", write_log([record], f"{number}.jsonl"))

    def total_in_another_process():
        program = f"import duckdb; print(duckdb.connect({database!r}).sql({TOTAL!r}).fetchall())"
        return subprocess.check_output([sys.executable, "-c", program], cwd="/", text=True).strip()

    ingest(1)
    script, database = cli("views").stdout.splitlines()
    with duckdb.connect(database) as held_open:
        assert held_open.sql("select count(*) from reuse").fetchall() == [(1,)]
        ingest(2)
        assert held_open.sql(TOTAL).fetchall() == [(0.02,)]
        assert total_in_another_process() == "[(0.04,)]"
    with duckdb.connect() as connection:
        connection.execute((tmp_path / script).read_text())
        assert connection.sql(TOTAL).fetchall() == [(0.04,)]
