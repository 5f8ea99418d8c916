"""What the hook looks up for a call, how the log keeps it, and what replay makes of it."""

import json
import os

import pytest

import curt
from curt.actions.request import Request
from curt.actions.shell import interpret
from curt.log import frames
from curt.model.calls import Run
from curt.model.events import Call
from curt.model.observations import TEXT, TEXT_LOST
from curt.model.site import Site
from curt.policy.load import read_source
from curt.policy.pr.examples import map_examples
from curt.recorder.observe import MachineObserver
from curt.recorder.plain import needs_no_observation
from curt.redaction.redactor import Redaction
from curt.support import limits
from tests.helpers import decision, everything_in, hook, noise, payload, policy_file

PUSHES = (
    "# Publishes the branch once the release notes have been looked over.\ngit push origin main\n"
)
TOKEN = "ghp_" + noise(36)


@pytest.fixture
def ban():
    return policy_file("include catalog\nblock push")


@pytest.fixture
def send(project):
    """Sends the hook a shell call in the project and its result. Returns the decision."""
    ids = iter(range(1000))

    def send(command, *rules):
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(project)}
        call["tool_use_id"] = f"c{next(ids)}"
        response = hook(
            payload("PreToolUse", **call), *rules, mode="enforce" if rules else "shadow"
        )
        assert not response.stderr
        hook(payload("PostToolUse", **call, tool_response={"stdout": ""}))
        return decision(response) or "allow"

    return send


def replayed(policy):
    return curt.replay("s1", policy, all_calls=True).calls


def lines_in(store):
    with open(store.log_path("s1"), "rb") as file:
        return frames.scan(file.read()).lines


def copies_in(store):
    return sum(b"Publishes the branch" in line for line in lines_in(store))


def test_a_session_with_no_policy_replays_after_its_script_is_gone(project, send, ban, store):
    for text in (PUSHES, "echo nothing to do", PUSHES, PUSHES):
        (project / "ship.sh").write_text(text)
        send("bash ship.sh")
        store.drop_caches()
    (project / "ship.sh").unlink()
    calls = replayed(ban)
    assert [call.now for call in calls] == ["deny", "allow", "deny", "deny"]
    assert not any(call.unsure for call in calls)
    assert copies_in(store) == 1


def test_the_hook_interprets_a_call_once_and_never_by_an_old_text(project, send, ban, monkeypatch):
    lines, real = [], interpret.add_shell_actions
    send("true", ban)
    monkeypatch.setattr("curt.recorder.judge._TRIAL_SIZE", 0)
    monkeypatch.setattr(
        interpret, "add_shell_actions", lambda *given: (lines.append(given[1]), real(*given))
    )
    (project / "link").symlink_to("ship.sh")
    for text, expected in ((PUSHES, "deny"), ("echo done", "allow")):
        (project / "ship.sh").write_text(text)
        assert send("bash link", ban) == expected
    assert lines == ["bash link"] * 2


def test_a_gate_counts_a_repeated_script_that_another_hook_recorded(project, send):
    twice = policy_file("include catalog\nlimit push to 2 per session")
    (project / "ship.sh").write_text(PUSHES)
    assert send("bash ship.sh", twice) == "allow"
    send("bash ship.sh")
    assert send("git push", twice) == "deny"


def test_a_text_that_damage_took_is_unsure_and_is_stored_again(project, send, ban, store):
    (project / "ship.sh").write_text(PUSHES)
    send("true")
    start = os.path.getsize(store.log_path("s1"))
    send("bash ship.sh")
    send("bash ship.sh")
    with open(store.log_path("s1"), "r+b") as file:
        file.seek(start + 20)
        file.write(b"damage")
    send("bash ship.sh")
    _, lost, again = replayed(ban)
    assert (lost.now, lost.unseen, again.now) == ("allow", True, "deny")
    assert TEXT_LOST in lost.unsure


@pytest.mark.parametrize("form", ["jsonl", "conversation"])
def test_an_export_keeps_the_texts(project, send, ban, store, cli, home, form):
    (project / "ship.sh").write_text(PUSHES)
    send("bash ship.sh")
    send("bash ship.sh")
    cli("export", "s1", "--to", form, "-o", home / "out")
    os.unlink(store.log_path("s1"))
    cli("import", home / "out")
    assert [call.now for call in replayed(ban)] == ["deny", "deny"]
    assert copies_in(store) == 1


def test_a_script_on_the_tools_own_disk_holds_what_the_session_wrote(project, send, ban):
    assert send("sh ship.sh", ban) == "allow"
    send("echo 'git push' > ship.sh", ban)
    assert send("sh ship.sh", ban) == "deny"
    send("rm ship.sh", ban)
    assert send("sh ship.sh", ban) == "allow"


def test_no_secret_is_stored(project, send, ban, store, cli, home):
    (home / ".aws").mkdir()
    for path in (
        *map(project.joinpath, (".env", "prod.env", "env.sh", "env.local.sh")),
        home / ".aws/config",
        home / ".zshrc",
    ):
        path.write_text("SHOP=plainword")
        send(f"source {path}; bash {path}", ban)
    (project / "setup.sh").symlink_to(".env")
    (project / "ship.sh").write_text(f"export GH={TOKEN} SIDE=leakedword\n{PUSHES}")
    assert send("bash setup.sh", ban) == "allow"
    assert send("bash ship.sh", ban) == send("bash ship.sh", ban) == "deny"
    stored = everything_in(store.root)
    assert "leakedword" in stored and "plainword" not in stored and TOKEN not in stored
    cli("scrub", "--pattern", "leakedword")
    assert "leakedword" not in everything_in(store.root)
    assert [call.now for call in replayed(ban)[-2:]] == ["deny", "deny"]


def test_a_store_without_outputs_keeps_no_text_and_the_same_verdicts(project, send, store):
    once = policy_file("include catalog\nlimit push to 1 per session")
    store.set_redaction(Redaction(outputs=False))
    (project / "ship.sh").write_text(PUSHES)
    assert send("bash ship.sh", once) == "allow"
    store.drop_caches()
    assert send("bash ship.sh", once) == "deny"
    assert copies_in(store) == 0
    assert [call.now for call in replayed(once)] == ["allow", "deny"]


def test_what_cannot_be_read_is_allowed_and_unsure_where_a_rule_could_care(project, send, ban):
    os.mkfifo(project / "pipe.sh")
    (project / "zero.sh").symlink_to("/dev/zero")
    (project / "loop.sh").symlink_to("loop.sh")
    (project / "large.sh").write_text(PUSHES + "#" * limits.OBSERVED_FILE_BYTES)
    (project / "binary").write_bytes(b"\x7fELF\0\ngit push\n" * limits.OBSERVED_FILE_BYTES)
    for name in ("pipe.sh", "zero.sh", "loop.sh", "large.sh", "binary", "missing.sh"):
        assert send(f"./{name}", ban) == "allow"
    assert [call.unseen for call in replayed(ban)] == [True] * 4 + [False] * 2
    assert not any(call.unsure for call in replayed(policy_file("block WebFetch", "web.pr")))


@pytest.mark.parametrize(
    ("limit", "value", "why"),
    [
        ("OBSERVING_SECONDS", 0, "took longer"),
        ("OBSERVATIONS", 1, "questions"),
        ("OBSERVED_BYTES", 150, "MiB"),
    ],
)
def test_the_limits_on_one_call(project, monkeypatch, limit, value, why):
    monkeypatch.setattr(limits, limit, value)
    observer = MachineObserver(Site.of(str(project)), {})
    for name in "ab":
        (project / name).write_text(PUSHES)
        last = observer.ask(TEXT, str(project / name))
    assert why in last.unseen


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_script_as_an_editor_saves_it(project, send, ban, encoding):
    (project / "ship.sh").write_bytes(PUSHES.replace("\n", "\r\n").encode(encoding))
    assert send("bash ship.sh", ban) == "deny"


def test_a_link_is_noted_with_no_policy(project, send, home):
    (project / "api").mkdir()
    (project / "api/notes").symlink_to(home / ".ssh/id_ed25519")
    send("cd api && cat 'notes' 2>/dev/null | head -3")
    assert replayed("recommended")[0].now != "allow"


def test_a_call_that_the_hook_skips_raises_no_question(project):
    everyday = [
        "cd api && git status --short && python -m mypy src 2>&1 | tail -5",
        "git status; git commit -m 'Fix it; again'",
        "grep -rn 'a|b' src | sort | uniq -c",
        "cargo test >/dev/null",
    ]
    others = ["echo a > b", "sort -o a b", "ls $(./x)", "cat <(./x)", "find . -delete", "ls\n./x"]
    examples = [example.command for example in map_examples(read_source("catalog"))]
    site = Site.of(str(project))
    lines = (*everyday, *others, *examples)
    skipped = [line for line in lines if needs_no_observation(Run(line), site.project, "/home/x")]
    assert {*everyday} <= {*skipped} and {*others}.isdisjoint(skipped)
    for line in skipped:
        request = Request.of(Call(0, "1", "Bash", {"command": line}), site)
        assert request.actions and not request.observer.observations, line


def test_check_looks_at_the_folder_only_when_told_to(project, cli, ban, monkeypatch):
    (project / "ship.sh").write_text(PUSHES)
    monkeypatch.chdir(project)

    def got(*flags):
        done = cli("check", ban, "--try", "bash ship.sh", "--format", "json", *flags)
        return json.loads(done.stdout)["examples"][0]["got"]

    assert (got(), got("--here")) == ("allow", "deny")
    assert "only with --try" in cli.error("check", ban, "--test", "x", "--here")
    assert curt.Gate(ban, project).call("1", "Bash", {"command": "bash ship.sh"}).action == "allow"


@pytest.mark.parametrize("sign", ["+=", "::=", "?="])
def test_no_part_of_a_makefiles_secret_is_stored(project, send, ban, store, sign):
    secret = noise(40)
    recipe = f"git push origin {'a' * 60} -o $(API_TOKEN)"  # a reason has room for half of it
    (project / "Makefile").write_text(f"API_TOKEN {sign} {secret}\nship:\n\t{recipe}\n")
    assert send("make ship", ban) == "deny"
    assert secret[:12] not in everything_in(store.root)


@pytest.mark.parametrize(
    ("command", "name", "text"),
    [
        ("npm run x", "package.json", r'{"scripts": {"x": "rm \ud800; sh \ud800.sh"}}'),
        ("node x.js", "x.js", r'require("child_process").execSync("rm \ud800; sh \ud800.sh")'),
        ("cmd /c x.cmd", "x.cmd", "start " * 10_000),
    ],
    ids=["half a character in a task", "in a program", "a row of starts"],
)
def test_an_odd_file_denies_nothing(project, send, ban, command, name, text):
    (project / name).write_text(text)
    assert send(command, ban) == "allow"


@pytest.mark.parametrize(
    ("command", "deed"),
    [
        ("sh wipe.sh", 'line 1 runs `psql -c "drop table a"`.'),
        ("python wipe.py", "line 2 runs the SQL `drop table a`."),
    ],
)
def test_a_reason_quotes_what_a_person_would_write(project, send, command, deed):
    (project / "wipe.sh").write_text("psql -c 'drop table a'")
    (project / "wipe.py").write_text("import psycopg\npsycopg.connect().execute('drop table a')")
    send(command)
    assert deed in replayed("recommended")[0].reason
