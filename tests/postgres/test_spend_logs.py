"""`cachetally ingest postgresql://...` against a real server."""

import json
import lzma
import select
import socket
import socketserver
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from cachetally.feeds import spend_logs

COUNT = "select count(*) as n from requests"


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(spend_logs, "RETRY_SECONDS", (0, 0))
    monkeypatch.setattr(spend_logs, "FIRST_PAGE_ROWS", 7)


@contextmanager
def relay(port, budgets):
    """Yield a port that passes each connection on, and cuts it after the next budget of bytes."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            left = next(budgets)
            with socket.create_connection(("127.0.0.1", port)) as server:
                while left > 0:
                    ready = select.select([self.request, server], [], [])[0][0]
                    if not (data := ready.recv(4096)):
                        return
                    left -= len(data)
                    (server if ready is self.request else self.request).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as listener:
        listener.daemon_threads = True
        threading.Thread(target=listener.serve_forever, args=(0.01,)).start()
        try:
            yield listener.server_address[1]
        finally:
            listener.shutdown()


def test_a_real_proxy_s_table_gives_the_true_totals(database, producer_logs, cli, query):
    export = producer_logs / "litellm" / "spend-logs.csv.xz"
    content = lzma.decompress(export.read_bytes())
    load = 'copy "LiteLLM_SpendLogs" from stdin with (format csv, header match)'
    with database.connection.cursor().copy(load) as copy:
        copy.write(content)
    cli("ingest", database.address())
    with lzma.open(producer_logs / "truth.jsonl.xz") as lines:
        truth = [row for row in map(json.loads, lines) if row["run"] == "litellm"]
    [totals] = query("""
        select count(*) as n, sum(prompt_tokens) as prompt, sum(cache_read_tokens) as read,
        sum(write_5m_tokens) as w5, sum(write_1h_tokens) as w1, sum(output_tokens) as out,
        sum(total_usd) as usd from costs
    """)
    assert totals.pop("n") == len(truth)
    assert totals == pytest.approx({name: sum(row[name] for row in truth) for name in totals})

    Path("export.csv").write_bytes(content)
    cli("ingest", "export.csv", "--store", "from-csv")
    rows = "select * exclude (source, line) from stored_requests order by request_id"
    assert query(rows) == query(rows, "--store", "from-csv")


def test_times_are_utc_whatever_the_server_s_settings(database, cli, query):
    database.add(1, "2026-12-03 23:30")
    database.run(
        'alter table LOGS alter "startTime" type timestamptz using "startTime" at time zone \'UTC\''
    )
    cli("ingest", database.address())
    assert query("select started_at::varchar as at from requests") == [
        {"at": "2026-12-03 23:30:00"}
    ]


def test_a_later_run_reads_only_the_last_day_and_what_is_new(database, cli, query):
    database.add(240)
    cli("ingest", database.address())
    database.add(10, "2026-12-11 00:00")
    assert "Read 35 records" in cli("ingest", database.address()).stdout
    assert query(COUNT) == [{"n": 250}]


def test_rows_that_arrive_hours_or_days_late_are_found(database, cli, query):
    database.add(240)
    cli("ingest", database.address())
    database.add(1, "2026-12-10 03:30")
    database.add(1, "2026-12-02 03:30")
    cli("ingest", database.address())
    assert query(COUNT) == [{"n": 242}]


def test_a_row_from_the_future_does_not_carry_the_cursor_off(database, cli, query):
    database.add(1, "2999-01-01")
    database.add(24)
    cli("ingest", database.address())
    database.add(24, "2026-12-02 00:00")
    cli("ingest", database.address())
    assert query(COUNT) == [{"n": 49}]


def test_rows_of_one_instant_are_not_split_between_pages(database, cli, query):
    database.add(50, step="0 s")
    database.add(50, "2026-12-01 00:00:00.001", step="0 s")
    assert "Read 100 records" in cli("ingest", database.address()).stdout
    assert query(COUNT) == [{"n": 100}]


def test_rows_that_litellm_deleted_stay_in_the_store(database, cli, query):
    database.add(30)
    cli("ingest", database.address())
    database.run("delete from LOGS")
    cli("ingest", database.address())
    assert query(COUNT) == [{"n": 30}]


def test_since_limits_the_first_read(database, cli, query):
    database.add(72)
    cli("ingest", database.address() + "?since=2026-12-03")
    assert query(COUNT) == [{"n": 24}]


def test_a_dropped_connection_is_made_again(database, cli, query, monkeypatch):
    monkeypatch.setattr(spend_logs, "PAGE_BYTES", 10_000)
    database.add(1000, step="1 minute")
    budgets = iter([60_000] * 100)
    with relay(database.port, budgets) as port:
        assert "Read 1,000 records" in cli("ingest", database.address(port=port)).stdout
    assert len(list(budgets)) < 96
    assert query(COUNT) == [{"n": 1000}]


def test_a_server_that_stays_away_loses_nothing(database, cli, query):
    database.add(24)
    budgets = [10**9]

    def current():
        while True:
            yield budgets[0] if len(budgets) == 1 else budgets.pop()

    with relay(database.port, current()) as port:
        cli("ingest", database.address(port=port))
        database.add(700, "2026-12-02")
        budgets[:] = [0, 20_000]
        assert (
            "Could not read postgresql://"
            in cli("ingest", database.address(port=port), status=1).stderr
        )
        budgets[:] = [10**9]
        cli("ingest", database.address(port=port))
    assert query(COUNT) == [{"n": 724}]


def test_an_old_table_in_another_schema_is_read_by_prisma_s_address(database, cli, query):
    database.add(3)
    later = ("session_id", "status", "messages", "response", "proxy_server_request", "model_group")
    database.run(f"alter table LOGS {', '.join(f'drop {name}' for name in later)}")
    database.run("alter table LOGS alter metadata type json")
    database.run('create schema "Proxy"; alter table LOGS set schema "Proxy"')
    assert "with the option schema" in cli("ingest", database.address(), status=1).stderr
    cli("ingest", database.address() + "?schema=Proxy&connection_limit=10&pgbouncer=true")
    assert query("select sum(cache_read_tokens) as read from requests") == [{"read": 2700}]


def test_metadata_that_was_stored_as_a_string_is_read(database, cli, query):
    database.add(3)
    database.run("update LOGS set metadata = to_jsonb(metadata::text)")
    cli("ingest", database.address())
    assert query("select sum(cache_read_tokens) as read from requests") == [{"read": 2700}]


def test_a_role_that_may_read_only_some_columns_is_enough(database, cli, query):
    database.add(3)
    role = f"reader_{database.name}"
    database.run(f"""
        create role {role} login password 'secret';
        grant select (request_id, call_type, "startTime", spend, prompt_tokens, completion_tokens,
        model, metadata) on LOGS to {role}
    """)
    cli("ingest", database.address(role, "secret"))
    assert query(COUNT) == [{"n": 3}]


def test_a_mapping_can_name_what_is_not_read_otherwise(database, cli, query):
    database.add(1)
    database.run(
        """update LOGS set organization_id = 'acme', metadata = metadata || '{"app": "x"}'
        || jsonb_build_object('padding', repeat('.', 1000))"""
    )
    cli("ingest", database.address(), "--map=team=organization_id", "--map=workload=metadata.app")
    assert query("select team, workload from requests") == [{"team": "acme", "workload": "x"}]


def test_the_session_cannot_write(database, cli):
    database.add(3)
    database.run("""
        alter table LOGS rename to kept;
        create sequence reads;
        create view LOGS as select * from kept where nextval('reads') > 0
    """)
    assert "read-only transaction" in cli("ingest", database.address(), status=1).stderr


def test_the_password_is_neither_stored_nor_printed(database, cli, query):
    database.add(30)
    printed = cli("run", database.address()).output
    assert query("select distinct source from requests") == [
        {"source": f"postgresql://127.0.0.1:{database.port}/{database.name}"}
    ]
    assert "hunter2" not in printed
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("postgresql://admin:hunter2@HOST/postgres", "password authentication failed"),
        ("postgres://admin:hunter2@x@HOST/postgres", "password authentication failed"),
        ("postgresql://HOST/postgres?user=admin&password=a@hunter2", "authentication failed"),
        ("postgresql://admin:hunter2/x@HOST/postgres", "Percent-encode"),
        ("postgresql://admin:12/hunter2@HOST/postgres", "Percent-encode"),
        ("postgresql://admin:12?hunter2=x@HOST/postgres", "Percent-encode"),
        ("postgresql://admin:12#hunter2@HOST/postgres", "Percent-encode"),
        ("postgresql://admin:[hunter2@HOST/postgres", "Percent-encode"),
    ],
)
def test_a_failure_names_its_cause_and_not_the_password(postgres_port, cli, address, cause):
    result = cli("ingest", address.replace("HOST", f"127.0.0.1:{postgres_port}"), status=1)
    assert cause in result.stderr
    assert "hunter2" not in result.output
