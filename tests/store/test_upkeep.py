"""verify, scrub, rm and the store's redaction settings."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

import curt
from curt.log import frames
from tests.helpers import (
    DATA,
    ROOT,
    SAMPLES,
    bash,
    everything_in,
    feed,
    hook,
    noise,
    payload,
    payloads_of,
    policy_file,
    pre,
    session_of,
)

LEAK = "acme" + noise(20)


def corrupt(path, at=20):
    data = bytearray(Path(path).read_bytes())
    data[at] ^= 1
    Path(path).write_bytes(data)


def test_verify_tells_intact_torn_and_corrupt(cli):
    paths = [Path(session_of(bash("ls"), id=id).path) for id in "abc"]
    paths[1].write_bytes(paths[1].read_bytes()[:-80])
    corrupt(paths[2])
    found = cli.json("verify", status=1)
    assert [(each["session"], each["status"], each["events"], each["lost"]) for each in found] == [
        ("a", "intact", 3, 0),
        ("b", "torn", 2, 0),
        ("c", "corrupt", 1, 2),
    ]
    assert "corrupt at bytes 0-" in cli("verify", status=1).stdout
    assert "not a curt log" in cli.error("verify", SAMPLES / "payloads" / "hasty.jsonl")


def test_a_head_kept_elsewhere_survives_growth_and_exposes_a_rewrite(cli):
    path = Path(session_of(bash("rm x")).path)
    head = cli.json("verify")[0]["head"]
    feed([payload("SessionEnd")])
    assert "does not vouch for the 1 after" in cli("verify", "s1", "--expect", head).stdout
    lines = frames.scan(path.read_bytes()).lines
    path.write_bytes(frames.pack(line.replace(b"rm x", b"ls x") for line in lines))
    cli("verify")
    assert "rewritten" in cli("verify", "--expect", head, status=1).stdout
    assert "not a head" in cli.error("verify", "--expect", "")


def test_a_repair_is_a_new_file_that_says_what_it_is(cli):
    path = Path(session_of(bash("ls"), bash("pwd")).path)
    assert "nothing to repair" in cli.error("verify", "--repair", "-o", "new.curt")
    corrupt(path)
    before = path.read_bytes()
    assert "new file" in cli.error("verify", "--repair", "-o", path)
    [old] = cli.json("verify", "--repair", "-o", "new.curt", status=1)
    [new] = cli.json("verify", "new.curt")
    assert path.read_bytes() == before and new["head"] != old["head"]
    assert "not the original" in new["history"][0]
    assert "repaired copy" in cli("show", "new.curt").stderr
    assert [call.command for call in curt.read("new.curt").calls] == ["pwd"]


@pytest.fixture
def leaked(cli, store):
    """A secret of no known shape in a log, its caches, its set-aside bytes and a crash's draft."""
    sent = [payload("UserPromptSubmit", prompt=LEAK), *payloads_of([bash(f"{LEAK} > /{LEAK}")])]
    rules = policy_file("guard scope\nrequire write once before read per file")
    for each in sent:
        hook(each, rules, mode="shadow")
    path = Path(store.log_path("s1"))
    shutil.copy(path, path.with_name(f".{path.name}.draft.tmp"))
    path.with_name(f"{path.name}.torn-1-ab").write_text(LEAK)
    session_of(bash("ls"), id="other")
    cli("audit")
    assert LEAK in everything_in(store.cache)
    return sent


def test_scrub_leaves_no_trace_and_says_that_it_ran(cli, store, leaked):
    heads, ended = [each["head"] for each in cli.json("verify")], curt.read("s1").ended
    assert "Changed 1 of 2" in cli("scrub", "--pattern", LEAK).stdout
    Path("again.jsonl").write_text("\n".join(map(json.dumps, leaked)))
    cli("import", "again.jsonl")
    cli("audit")
    assert LEAK not in everything_in(store.root)
    other, own = cli.json("verify")
    assert (other["head"], own["history"]) == (heads[0], ["scrubbed, which changed its head"])
    session = curt.read("s1")
    assert (session.events[-1].data["head"], session.ended) == (heads[1], ended)
    assert "Changed 0" in cli("scrub", "--pattern", "acme|REDACTED|custom").stdout


def test_scrub_keeps_what_a_later_curt_wrote(cli):
    path = shutil.copy(next((DATA / "golden").glob("*.curt")), "old.curt")
    lines = [*frames.scan(Path(path).read_bytes()).lines]
    Path(path).write_bytes(frames.pack([*lines, json.dumps({"type": "x", "y": [LEAK]}).encode()]))
    cli("scrub", path, "--pattern", LEAK)
    *same, changed, _ = frames.scan(Path(path).read_bytes()).lines
    assert same == lines and json.loads(changed)["y"][0].startswith("REDACTED-custom-")


def test_scrub_does_not_bless_a_corrupt_log(cli):
    path = session_of(bash("ls"), bash(LEAK)).path
    corrupt(path)
    assert "--repair" in cli("scrub", "--pattern", LEAK, status=2).stderr
    assert cli.json("verify", status=1)[0]["status"] == "corrupt"
    assert "bad pattern" in cli.error("scrub", "--pattern", "(")
    assert "anywhere" in cli.error("scrub", "--pattern", "x*")


def test_rm_shows_asks_and_then_leaves_no_trace(cli, store, leaked):
    assert "--yes" in cli("rm", "s1", status=2).stderr
    assert "s1" in cli("rm", "s1", stdin=b"n\n").stdout
    cli("rm", "s1", "--dry-run", "--yes")
    assert len(store.logs()) == 2
    cli("rm", "s1", stdin=b"y\n")
    assert LEAK not in everything_in(store.root)
    assert os.listdir(store.sessions) == ["other.curt"]


def test_rm_by_age_and_only_in_the_store(cli, store):
    old = {"type": "user", "sessionId": "old", "timestamp": "2020-01-01T00:00:00Z"}
    Path("old.jsonl").write_text(json.dumps(old | {"message": {"content": "hi"}}))
    cli("import", "old.jsonl")
    session_of(bash("ls"), id="new")
    Path(store.log_path("junk")).write_text("junk")
    cli("rm", "--older-than", "30d", "-y")
    assert sorted(os.listdir(store.sessions)) == ["junk.curt", "new.curt"]
    cli("rm", "junk", "-y")
    assert "not in the store" in cli.error("rm", "old.jsonl", "-y")
    assert "nothing was named" in cli.error("rm", "-y")
    assert os.listdir(store.sessions) == ["new.curt"]


def test_a_stores_patterns_hold_for_the_hook_and_import_alike(cli, store):
    cli("redaction", "--add", r"id=(?P<secret>acme\w+)")
    feed([pre(f"login id={LEAK}")])
    Path("x.jsonl").write_text(json.dumps(pre(f"login id={LEAK}", "s2")))
    cli("import", "x.jsonl")
    assert LEAK not in everything_in(store.root) and cli.json("diff", "s1", "s2")["same"]
    assert curt.read("s1").calls[0].command.startswith("login id=REDACTED-custom-")
    assert cli.json("redaction", "--remove", r"id=(?P<secret>acme\w+)")["patterns"] == []


@pytest.mark.parametrize("way_in", ["hook", "import"])
def test_a_redacted_word_is_nowhere_in_the_store_and_scrub_agrees(cli, store, project, way_in):
    cli("redaction", "--add", "sh[o]p")  # the pattern itself is stored
    sent = [*payloads_of([bash("ls shop")], project=str(project))]
    if way_in == "hook":
        rules = project / policy_file("block WebFetch")
        own = {"HOME": str(project), "CLAUDE_PROJECT_DIR": str(project)}
        for each in sent:
            cli("record", "--rules", rules, stdin=each, env=own)
    else:
        cli("import", policy_file("\n".join(map(json.dumps, sent)), "x.jsonl"))
    assert "shop" not in everything_in(store.root)
    assert "REDACTED-custom-" in curt.read("s1").project
    assert [each["events"] for each in cli.json("scrub")] == [0]


def test_a_redacted_project_is_found_by_its_real_name(cli, project):
    session_of(bash("ls"), id="before", project=str(project))
    cli("redaction", "--add", "shop|mall")
    session_of(bash("ls"), id="shop", project=str(project))
    session_of(bash("ls"), id="mall", project=str(project.with_name("mall")))
    for name in ("shop", ".", project):
        assert {each["id"] for each in cli.json("ls", "--project", name)} == {"before", "shop"}
    assert len(cli.json("sql", "from sessions", "--project", "mall")) == 1


@pytest.mark.parametrize("changed", ["store/ledger.py", "policy/builtin/recommended.pr"])
def test_a_checkpoint_is_dropped_once_the_code_changes(run, changed):
    def python(code):
        return run(sys.executable, "-c", f"from curt.store.checkpoint import *; print({code})")

    shutil.copytree(ROOT / "curt", "curt")
    python("save('./saved', Head(), 'state')")
    assert "state" in python("load('saved', str)")
    os.utime(f"curt/{changed}", (1, 1))
    assert python("load('saved', str)") == "None\n"


def test_redaction_can_be_off_and_made_up_for(cli, store):
    token = "ghp_" + noise(36)
    cli("redaction", "--off")
    assert session_of(bash(token)).calls[0].command == token
    cli("scrub")
    assert token not in everything_in(store.root)


def test_with_no_outputs_a_changed_one_still_shows(cli, store):
    sent = [*payloads_of([bash("a"), bash("a"), bash("a")])]
    for at, text in ((1, LEAK), (4, LEAK), (7, "other")):
        sent[at]["tool_response"] = {"stdout": text}
    feed(sent[:3])
    cli("redaction", "--no-outputs")
    feed(sent[3:])
    cli("scrub")
    first, second, third = (call.output for call in curt.read("s1").calls)
    assert first == second != third and LEAK not in everything_in(store.root)


def test_unreadable_settings_stop_recording(cli, store):
    store.create()
    Path(store.root, "redaction.json").write_text('{"pattern": ["x"]}')
    assert "redaction.json is damaged" in cli("record", stdin=pre("x"), status=1).stderr
    assert store.logs() == []


def test_a_secret_that_a_verdict_or_an_output_repeats_bare(store):
    code = "import curt\nt = curt.Transition('t', tools=['Bash'])\n"
    code += (
        "net = curt.Net('n', [], {}, [t], validate_call=lambda call, *_: call.input['command'][9:])"
    )
    sent = [*payloads_of([bash(f"PASSWORD={LEAK}")])]
    sent[1]["tool_response"] = {"stdout": f"it is {LEAK}."}
    for each in sent:
        hook(each, policy_file(code, "net.py"), mode="shadow")
    [call] = curt.read("s1").calls
    assert "REDACTED-password" in call.verdict.reason and "REDACTED-password" in call.output
    assert LEAK not in everything_in(store.root)


def test_a_weak_password_is_not_hunted_through_its_own_command():
    [call] = session_of(bash("PGPASSWORD=postgres psql -U postgres")).calls
    assert call.command.endswith("psql -U postgres") and call.result.input is None


def test_a_call_that_is_open_during_a_scrub_does_not_bring_the_secret_back(cli, store):
    secret = f"{LEAK}+(x)$"
    before, *after = payloads_of([bash(f"curt scrub --pattern '{secret}' acme_prod_{LEAK}")])
    feed([before])
    cli("scrub", "--pattern", secret, "--pattern", r"acme_(prod|test)_\w+")
    feed(after)
    assert LEAK not in everything_in(store.root) and curt.read("s1").calls[0].outcome == "ok"


def test_a_call_that_is_imported_after_a_scrub_is_kept_without_its_text(cli, store):
    sent = [*payloads_of([bash(LEAK), bash(f"{LEAK} again")])]
    feed(sent[:3])
    cli("scrub", "--pattern", LEAK)
    Path("all.jsonl").write_text("\n".join(map(json.dumps, sent)))
    cli("import", "all.jsonl")
    assert LEAK not in everything_in(store.root)
    assert [(call.input, call.outcome) for call in curt.read("s1").calls[1:]] == [(None, "ok")]


def test_a_slow_pattern_costs_a_scrub_nothing(cli):
    path = Path(session_of(bash("a" * 60 + "!")).path)
    before = path.read_bytes()
    assert "too slow" in cli("scrub", "--pattern", "(a|aa)+$", status=2).stderr
    assert path.read_bytes() == before


def test_a_whole_store_against_heads_kept_earlier(cli):
    paths = [Path(session_of(bash("ls"), id=id).path) for id in "abc"]
    cli("verify", "-f", "json", "-o", "heads.json")
    paths[1].write_bytes(frames.pack(frames.scan(paths[1].read_bytes()).lines[:-1]))
    paths[2].unlink()
    session_of(bash("ls"), id="d")
    found = {
        e["session"]: e["status"] for e in cli.json("verify", "--expect", "heads.json", status=1)
    }
    assert found == {"a": "intact", "b": "corrupt", "c": "corrupt", "d": "intact"}


def test_two_logs_of_one_session_are_pointed_out(cli, store):
    shutil.copy(session_of(bash("ls")).path, store.log_path("copy"))
    for command in ("ls", "audit"):
        assert "more than one log holds session s1" in cli(command).stderr
