"""A recording with no observations is judged by the texts that its session wrote or read."""

from pathlib import Path

import pytest

import curt
from curt.model.events import FORMAT, Call, Header, Result, VerdictEvent
from curt.model.session import Session
from curt.sources.export import export
from tests.helpers import PROJECT, policy, policy_file

SCRIPT = f"{PROJECT}/bin/ship.sh"
RUN = "bash bin/ship.sh"
PUSH = "git push origin main\n"
BAN = "include catalog\nblock push"


def shell(command, output="", outcome="ok"):
    return "Bash", {"command": command}, output, outcome


def write(text, outcome="ok"):
    return "Write", {"file_path": SCRIPT, "content": text}, "", outcome


def edit(old, new):
    return "Edit", {"file_path": SCRIPT, "old_string": old, "new_string": new}, "", "ok"


def read(**part):
    return "Read", {"file_path": SCRIPT, **part}, f"     1\t{PUSH}", "ok"


def patch(body):
    return "apply_patch", {"command": f"*** Begin Patch\n{body}*** End Patch"}, "", "ok"


def session(*steps):
    events = []
    for n, (tool, fields, output, outcome) in enumerate(steps):
        events += [Call(n, str(n), tool, fields, PROJECT), Result(n, str(n), outcome, output)]
    return Session(Header(0, FORMAT, "s1", project=PROJECT), events)


def runs_after(*steps):
    report = curt.replay(session(*steps, shell(RUN)), policy(BAN), all_calls=True)
    return ["unseen" if call.unseen else call.now for call in report.calls if call.target == RUN]


@pytest.mark.parametrize(
    "steps",
    [
        [write(PUSH)],
        [write("git status\n"), edit("status", "push")],
        [read()],
        [shell("cat bin/ship.sh", PUSH)],
        [shell(f"cd bin && cat > ship.sh <<'EOF'\n{PUSH}EOF")],
        [patch(f"*** Add File: bin/ship.sh\n+{PUSH}")],
        [write("ls\n"), patch(f"*** Update File: bin/ship.sh\n@@\n ls\n+{PUSH}")],
        [write(PUSH), shell("mkdir -p bin; chmod +x bin/*; git checkout -b fix; rm bin/old.sh")],
        [write(PUSH), write("ls", "refused"), shell("git pull", outcome="refused")],
    ],
)
def test_a_text_that_the_session_shows(steps):
    assert runs_after(*steps) == ["deny"]


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/push/log/ bin/ship.sh",
        "cp other.sh bin/ship.sh",
        "rm -r bin",
        "sed -i s/push/log/ bin/*.sh",
        "echo ls > $FILE",
        "git checkout main",
        "git checkout -b fix origin/main",
        "git stash",
        "patch -p1 < fix.diff",
        "$TOOL",
    ],
)
def test_a_text_is_forgotten_once_it_may_have_changed(command):
    assert runs_after(write(PUSH), shell(command)) == ["unseen"]


@pytest.mark.parametrize("step", [read(limit=1), write(PUSH, "failed"), write(PUSH, "unknown")])
def test_a_text_that_is_not_sure(step):
    assert runs_after(step) == ["unseen"]


def test_each_run_goes_by_the_text_of_its_time():
    steps = shell(RUN), write(PUSH), shell(RUN), edit("push", "fetch"), shell(RUN), write(PUSH)
    assert runs_after(*steps) == ["unseen", "deny", "allow", "deny"]


def test_replay_lists_what_it_could_not_look_at_apart_from_other_doubts(cli):
    export([session(*[shell(RUN)] * 9, shell("$TOOL"))], "jsonl", Path("s1.jsonl"))
    printed = cli("replay", "s1.jsonl", "--rules", policy_file(BAN)).stdout
    assert "1 cannot be judged for sure. 9 went by the command alone" in printed
    assert printed.count(RUN) == 1 and "9 times" in printed


def test_stored_tags_line_up_though_a_script_adds_actions():
    """The hook that stored them saw the word that was redacted, and did not look into scripts."""
    rules = policy('map run "deploy production" as live\nblock live')
    recorded = session(write("ls\npwd\n"), shell(f"{RUN}; deploy REDACTED-custom-0123456789ab"))
    unseen = Call(0, "1", "Bash", {"command": f"{RUN}; deploy production"}, PROJECT)
    tags = rules.match(curt.Gate(rules, PROJECT).request(unseen)).tags
    recorded.events.append(VerdictEvent(1, "1", rules.hash, "shadow", "deny", names=tags))
    [call] = curt.replay(recorded, rules).calls
    assert (call.now, call.unsure) == ("deny", None)
