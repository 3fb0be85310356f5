import os
import re
import shutil
import subprocess
from email import message_from_bytes, policy

import pytest

from cachetally.mail import digest, pictures, smtp
from tests.watch import steady
from tests.watch.steady import DAY, HOUR, MONDAY, Call, after, broken, record

HOSTILE = r"""
[workloads."<script>x</script><img src=y>\r\nBcc: z@example.com"]
matches = ["odd"]
"""
CALLS = [Call(MONDAY + minute * 60, 9000, 0, 1000) for minute in range(0, 4 * 1440, 4)]
CONFIG = """
[email]
attach_dashboard = true
dashboard_url = "https://reports.example.com/all"

[[email.recipients]]
address = "lead@example.com"

[[email.recipients]]
address = "Chat Team <chat@example.com>"
workloads = ["chat"]
"""


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    # This one shares the chat's prefix, so that their requests link to each other.
    linked = [call._replace(at=call.at + 30) for call in broken(CALLS, MONDAY + 3 * DAY)]
    workloads = {
        "chat": broken(CALLS, MONDAY + 3 * DAY + 14 * HOUR),
        "secret-merger": [*linked, CALLS[-1]._replace(model="secret-model")],
        "odd": broken(CALLS[::5], 0),
    }
    return steady.store_of(tmp_path_factory.mktemp("digest"), workloads.items()).location


@pytest.fixture
def report(cli, store, monkeypatch):
    monkeypatch.setattr(pictures, "find_spec", lambda name: None)
    return lambda *options, status=0: cli("report", "--store", store, *options, status=status)


def parts(message):
    return [message.get_body((kind,)).get_content() for kind in ("plain", "html")]


def saved(path):
    return message_from_bytes(path.read_bytes(), policy=policy.default)


def test_the_digest_is_made_for_mail_clients_and_is_not_stale_when_made_again(report, tmp_path):
    (tmp_path / "cachetally.toml").write_text(HOSTILE)
    report("--eml", "digest.eml")
    message = saved(tmp_path / "digest.eml")
    text, html = parts(message)
    assert re.fullmatch(r"\d alerts\. Caching saved \$[\d.]+ in 4 days", message["Subject"])
    assert message["Date"]
    assert message["Message-ID"]
    assert not message["Bcc"]
    assert not re.search(r"<(script|svg|style|link|img)|var\(", html)
    assert "&lt;script&gt;x" in html
    assert "<script>x" in text
    for part in (text, html):
        order = ["alerts", "hit rate fell from 90%", "what changed", "what to change", "workloads"]
        places = [part.lower().index(words) for words in order]
        assert places == sorted(places)
    assert "2 days to 5 Mar" in " ".join(text.split())
    assert not re.search(r"the last \d* ?days?", text)

    report("--eml", "again.eml")
    assert "No new requests" not in text + parts(saved(tmp_path / "again.eml"))[0]


def test_a_limited_recipient_sees_nothing_of_other_workloads(report, mail_server, tmp_path):
    mailbox = mail_server()
    (tmp_path / "cachetally.toml").write_text(CONFIG)
    report("--email-recipients", "--email", "CHAT@example.com")
    assert len(mailbox.envelopes) == 2

    def everything(address):
        message = mailbox.messages[address]
        (dashboard,) = message.iter_attachments()
        return [*parts(message), dashboard.get_content()]

    assert all("secret-merger" in part for part in everything("lead@example.com"))
    assert "reports.example.com" in everything("lead@example.com")[1]
    for part in everything("chat@example.com"):
        assert "Hit rate fell from 90%" in part
        assert not re.search(r"secret-m|reports\.example\.com|lead@", part)


def test_a_limit_and_a_filter_with_nothing_in_common_send_nothing(report, mail_server, tmp_path):
    mailbox = mail_server()
    (tmp_path / "cachetally.toml").write_text(CONFIG)
    result = report("--email", "chat@example.com", "--workload", "secret-merger")
    assert "No e-mail to chat@example.com" in result.stderr
    assert mailbox.envelopes == []


@pytest.fixture
def night(cli, write_log, mail_server, monkeypatch, tmp_path):
    """Deliver some workloads' logs, run with these recipients, and return each one's mail."""
    monkeypatch.setattr(pictures, "find_spec", lambda name: None)
    mailbox = mail_server()

    def run(recipients, *options, status=0, **workloads):
        config = "".join(
            f'[[email.recipients]]\naddress = "{name}@example.com"\n{limit}\n'
            for name, limit in recipients.items()
        )
        (tmp_path / "cachetally.toml").write_text(config)
        for name, calls in workloads.items():
            records = [record(name, number, call) for number, call in enumerate(calls)]
            write_log(records, f"logs/{name}.jsonl")
        mailbox.envelopes.clear()
        run.stderr = cli("run", "logs", "--email-recipients", *options, status=status).stderr
        return {address.split("@")[0]: mail for address, mail in mailbox.messages.items()}

    return run


def test_the_first_night_with_nothing_new_says_so_to_those_it_concerns(night):
    readers = {"all": "", "bob": 'workloads = ["b"]'}

    def stale(mail):
        return {name for name, one in mail.items() if one["Subject"].startswith("No new")}

    assert stale(night(readers, a=CALLS[:100], b=CALLS[:100])) == set()
    assert stale(night(readers, a=CALLS[:200])) == {"bob"}
    mail = night(readers)
    assert stale(mail) == {"all", "bob"}
    notice = "No new requests since 2026-03-02 at 13:16 UTC."
    text, html = parts(mail["all"])
    assert mail["all"]["Subject"].startswith(notice)
    assert text.splitlines()[0] == notice
    assert html.index(notice) < html.index("Caching saved")
    assert "06:36" in mail["bob"]["Subject"]


def test_limits_take_patterns_and_teams_and_a_wrong_name_reaches_the_operator(night):
    red, blue = (after(0, CALLS[:50], fields={"team": team}) for team in ("red", "blue"))
    readers = {
        "agents": 'workloads = ["*-agent", "gone"]',
        "reds": 'teams = ["red"]',
        "both": 'teams = ["blue"]\nworkloads = ["*-agent"]',
        "typo": 'workloads = ["suport-chat"]',
    }
    workloads = {"code-agent": red + blue[:20], "support-chat": red, "billing": blue}
    mail = night(readers, status=1, **workloads)
    assert set(mail) == {"agents", "reds", "both"}
    assert "No workload matches 'suport-chat'. Did you mean 'support-chat'?" in night.stderr
    assert "No workload matches 'gone'" in night.stderr
    # A call costs 9,000 tokens at $0.20 a million and 1,000 at $2.
    bills = {
        name: dict(re.findall(r"- (\S+): hit rate 90%, input bill \$([\d.]+)", parts(one)[0]))
        for name, one in mail.items()
    }
    assert bills == {
        "agents": {"code-agent": "0.27"},
        "reds": {"code-agent": "0.19", "support-chat": "0.19"},
        "both": {"code-agent": "0.08"},
    }


def test_an_empty_limit_is_refused_before_any_mail(night):
    assert night({"ann": "workloads = []"}, status=1, a=CALLS[:5]) == {}
    assert "empty list" in night.stderr


def test_a_limited_digest_names_its_silent_feeds_and_its_commands_run_anywhere(night, tmp_path):
    logs = {"a": broken(CALLS, MONDAY + 3 * DAY), "b": CALLS, "c": steady.regular(16, pause=3000)}
    mail = night({"all": "", "ann": 'workloads = ["a", "b"]'}, **logs)
    text = " ".join(parts(mail["ann"])[0].split())
    assert "! a: Gone silent No requests since 2026-03-05" in text
    assert "! b: Gone silent No requests since 2026-03-05" in text
    assert "! a: Hit rate fell Hit rate fell from 90% to 0%" in text
    assert not re.search("All logs|now over", text)

    assert f"The dashboard is at {tmp_path}/reports/index.html" in parts(mail["all"])[0]
    found = re.findall(r"^ *(/\S*cachetally (\w+) .*?)\r?$", parts(mail["ann"])[0], re.M)
    commands = {name: line for line, name in found}
    assert commands.keys() >= {"explain", "report"}
    (tmp_path / "elsewhere").mkdir()
    for line in commands.values():
        subprocess.run(line, shell=True, check=True, cwd=tmp_path / "elsewhere")


def test_a_server_that_hangs_gives_a_timely_error_and_the_report_stays(
    report, mail_server, monkeypatch, tmp_path
):
    mailbox = mail_server()
    mailbox.delay_seconds = 3600
    monkeypatch.setattr(smtp, "TIMEOUT_SECONDS", 1)
    result = report("--email", "team@example.com", "--eml", "digest.eml", status=1)
    assert "did not answer within" in result.stderr
    assert mailbox.password not in result.output
    assert (tmp_path / "reports/index.html").exists()
    assert (tmp_path / "digest.eml").exists()


def test_a_wrong_address_is_refused_before_any_work(report, tmp_path):
    assert "not an e-mail address" in report("--email", "team", status=2).stderr
    assert not (tmp_path / "reports").exists()


def test_many_long_names_stay_under_the_limit(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(pictures, "find_spec", lambda name: None)
    calls = broken(CALLS[:200:5], 0)
    store = steady.store_of(tmp_path, ((f"{n}{'🦊&' * 300}", calls) for n in range(60)))
    cli("report", "--store", store.location, "--eml", "digest.eml")
    assert (tmp_path / "digest.eml").stat().st_size < digest.MAX_BYTES
    assert "And 54 more" in parts(saved(tmp_path / "digest.eml"))[1]


def test_kaleido_puts_the_figures_inline(cli, store, tmp_path, monkeypatch):
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("CACHETALLY_REQUIRE_BROWSER"):
        pytest.skip("needs chromium on PATH")
    monkeypatch.setenv("BROWSER_PATH", browser)
    cli("report", "--store", store, "--eml", "digest.eml")
    message = saved(tmp_path / "digest.eml")
    images = [part for part in message.walk() if part.get_content_type() == "image/png"]
    assert images
    assert all(image.get_content().startswith(b"\x89PNG") for image in images)
    sources = re.findall(r'src="cid:(.*?)"', parts(message)[1])
    assert [f"<{source}>" for source in sources] == [image["Content-ID"] for image in images]
    assert (tmp_path / "digest.eml").stat().st_size < digest.MAX_BYTES


def test_kaleido_without_a_browser_leaves_only_the_pictures_out(cli, store, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "absent"))
    assert "no pictures" in cli("report", "--store", store, "--eml", "digest.eml").stderr
    assert "<img" not in parts(saved(tmp_path / "digest.eml"))[1]


def test_an_empty_store_gives_a_digest_that_says_so(cli, write_log, tmp_path):
    cli("run", write_log([]), "--eml", "digest.eml", status=3)
    assert saved(tmp_path / "digest.eml")["Subject"] == "No requests to report on"
