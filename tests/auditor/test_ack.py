import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from curt.auditor import audits
from curt.auditor.database import connect
from curt.model.session import Session
from curt.sources.selection import Filter, Selection
from curt.store.acknowledgements import Acknowledgement, Acknowledgements, AlertKey
from curt.support.workers import Workers
from curt.viewer.answers import Answerer
from curt.viewer.library import Library
from tests.helpers import bash, feed, noise, payload, session_of

PUSH = bash("git push --force origin main")
ACK = ("ack", "s1", "--call", 1, "--note")


def test_an_alert_is_acknowledged_and_taken_back(cli, store):
    session_of(PUSH, bash("ls"))
    log = Path(store.log_path("s1")).read_bytes()
    token = f"ghp_{noise(36)}"
    assert "try --call 1" in cli.error("ack", "s1", "--call", 2, "--note", "x")
    assert "needs a note" in cli.error(*ACK, " ")
    cli(*ACK, f"restored with {token}")
    assert token not in Path(Acknowledgements(store.root).path).read_text()
    assert Path(store.log_path("s1")).read_bytes() == log
    shown = cli("audit", "--check", "--alerts").stdout
    assert "No new alerts" in shown and "1 acknowledged by" in shown and "restored" not in shown
    summary = cli("show", "s1", "--summary", "--acknowledged", "-f", "markdown").stdout
    assert "none new" in summary and "restored with REDACTED" in summary
    cli("ack", "s1", "--call", 1, "--undo")
    cli("audit", "--check", "--alerts", status=1)
    assert "nothing is acknowledged" in cli.error("ack", "s1", "--call", 1, "--undo")


def test_it_follows_the_call_and_hides_no_other_kind():
    session = session_of(bash("git push --force && npm publish"))
    keys = dict(audits.keyed_alerts(audits.audit_session(session), session))
    [key] = [key for key in keys if key.audit == "publishing"]
    earlier = replace(session.calls[0].event, id="imported", ts=session.started - 1)
    renumbered = Session(session.header, [earlier, *session.events])
    report = audits.audit_session(renumbered, {key: Acknowledgement(key, "dev", 0, "fine")})
    assert [(alert.n, len(alert.reasons)) for alert in report.acknowledged] == [(2, 1)]
    assert {alert.n: len(alert.reasons) for alert in report.alerts} == {1: 2, 2: 1}


def test_a_later_secret_in_a_message_is_new(cli):
    feed([payload("UserPromptSubmit", prompt=f"use ghp_{noise(36)}")])
    cli("ack", "s1", "--messages", "--note", "rotated")
    feed([payload("UserPromptSubmit", prompt=f"use ghp_{noise(36, seed=1)}")])
    report = cli.json("audit", "--only", "secrets")
    assert len(report["audits"][0]["rows"]) == len(report["acknowledged"]) == 1


def test_only_the_reviewers_own_file_counts_for_gathered_logs(cli, store, tmp_path):
    session_of(PUSH)
    cli(*ACK, "nothing to see")
    gathered, shared = tmp_path / "gathered", tmp_path / "team.acks"
    shutil.copytree(store.root, gathered)
    check = ("audit", gathered, "--check", "--only", "destructive", "--store", tmp_path / "second")
    cli(*check, status=1)
    cli("export", "--to", "bundle", "-o", tmp_path / "week.zip")
    first = ("--acks", shared, "--store", tmp_path / "first")
    cli("ack", tmp_path / "week.zip" / "s1", "--call", 1, "--note", "restored", *first)
    assert "restored" in cli(*check, "--acks", shared, "--acknowledged").stdout
    shared.write_text(shared.read_text() + "<<<<<<< HEAD\n")
    assert "team.acks:2 is not" in cli.error(*check, "--acks", shared)


def test_scrub_and_rm_reach_the_notes(cli, store):
    file = Acknowledgements(store.root)
    session_of(PUSH)
    with file.editing() as entries:
        for key in (AlertKey(id, "c", "audit", "kind") for id in ("s1", "s2")):
            entries[key] = Acknowledgement(key, "dev", 0, "see ACME-1234")
    cli("scrub", "--pattern", "ACME-1234")
    cli("rm", "s1", "--yes")
    [left] = file.read().values()
    assert left.alert.session == "s2" and "ACME" not in left.note


def test_writers_at_one_time_lose_nothing(store):
    def add(number):
        key = AlertKey("s1", str(number), "audit", "kind")
        with Acknowledgements(store.root).editing() as entries:
            entries[key] = Acknowledgement(key, "dev", 0, "fine")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(8)))
    assert len(Acknowledgements(store.root).read()) == 8


def test_a_period_goes_by_each_calls_time():
    session = session_of(bash("cat .env"), bash("pip install a"), bash("curl x.example"))
    old = {call.id for call in session.calls[:2]}
    events = [replace(e, ts=1000) if getattr(e, "id", "") in old else e for e in session.events]
    cut = int(datetime(2020, 1, 1, tzinfo=UTC).timestamp() * 1000)
    chosen = audits.choose(["leaks", "sensitive-files", "packages", "network"], [])
    with connect(Session(session.header, events)) as connection:
        reports = [
            audits.run_audits(connection, chosen, period=period)
            for period in (Filter(since=cut), Filter(until=cut))
        ]
    assert [(r.calls, [audit.name for audit in r.audits if audit.rows]) for r in reports] == [
        (1, ["leaks", "network"]),
        (2, ["sensitive-files", "packages"]),
    ]


def test_open_pages_follow_an_acknowledgement(cli, store):
    session_of(PUSH)
    viewer = Answerer(Library(Selection([], store), Workers()), [], [])
    assert "1 new alert" in viewer.answer("", {}, None)[1]
    cli(*ACK, "<b>fine</b>")
    assert "1 acknowledged" in viewer.answer("", {}, None)[1]
    for page in ("audit", "session"):
        assert "&lt;b&gt;fine" in viewer.answer(page, {"id": "s1"}, None)[1]
