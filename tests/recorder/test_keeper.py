"""Real commands between the hook's two events, in a real repository."""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from curt.log.read import parse_log
from curt.model.calls import Run
from curt.model.events import Kept
from curt.recorder import keeper
from curt.recorder.plain import plainly_only_reads
from curt.redaction.redactor import Redaction
from curt.store.copies import Copies
from curt.store.store import Store
from curt.support import limits
from tests.recorder.repositories import git
from tests.recorder.scenes import TICK, Scene, write

COMMITTED = {".gitignore": "data/\n.env\nbuild/\n", "cart.py": "cart\n", "tax.py": "tax\n"}
UNCOMMITTED = {
    "cart.py": "cart, edited\n",
    "NOTES.md": "notes\n",
    "data/orders.csv": "orders\n",
    "build/app.js": "built\n",
}
AUTHOR = {"GIT_AUTHOR_NAME": "dev", "GIT_COMMITTER_NAME": "dev", "EMAIL": "dev@example.com"}


class Shop(Scene):
    """Its commands do run, on files that the test made."""

    def __init__(self, home, committed=COMMITTED, uncommitted=UNCOMMITTED):
        super().__init__(home, committed, uncommitted)
        self.rules = []

    def shell(self, line):
        subprocess.run(["sh", "-c", line], cwd=self.project, env=os.environ | AUTHOR, check=True)

    def run(self, line, really=None):
        """What the hook says that a call changed. `really` stands for an opaque program."""
        time.sleep(2 * TICK)
        self.ask(line)
        self.shell(really or line)
        return self.end()

    def end(self, call=None, **response):
        call = call or self.call
        self.send("PostToolUse", **call, tool_response={"stdout": "", **response})
        recorded = next(each for each in self.session().calls if each.id == call["tool_use_id"])
        self.changes = {self.name(c.path): c for c in recorded.real_changes or ()}
        return {name: (self.text(c.before), self.text(c.after)) for name, c in self.changes.items()}

    def session(self):
        path = Store().log_path("s1")
        return parse_log(Path(path).read_bytes(), path)

    def kept(self):
        session = self.session()
        files = session.kept_before(session.calls[-1])
        return {self.name(path): self.text(state) for path, state in files.items()}

    def name(self, path):
        return os.path.relpath(path, self.project)

    def text(self, state):
        if state is None or state.not_kept:
            return state and state.not_kept
        if state.copy:
            return Copies(Store()).get(state.copy).data.decode()
        command = ["git", "-C", self.project, "cat-file", "blob", state.blob]
        return subprocess.check_output(command, text=True)


@pytest.fixture
def shop(home):
    return Shop(home).start()


def test_an_opaque_program_is_seen_to_delete_change_and_create(shop):
    assert shop.run("tidy", "rm NOTES.md; echo 2 > tax.py; echo n > new.py; echo b > build/b") == {
        "NOTES.md": ("notes\n", None),
        "tax.py": ("tax\n", "2\n"),
        "new.py": (None, "n\n"),
    }
    assert shop.kept() == {"NOTES.md": "notes\n", "cart.py": "cart, edited\n"}
    assert shop.changes["NOTES.md"].before.is_prior_work
    assert shop.changes["tax.py"].before.blob and not shop.changes["tax.py"].before.copy
    shop.run("rm new.py tax.py")
    assert not any(change.before.is_prior_work for change in shop.changes.values())


def test_git_changes_files_only_when_it_does(shop):
    edited = {"cart.py": ("cart, edited\n", "cart\n")}
    assert shop.run("git switch -qc other && git add -A && git commit -qm More") == {}
    assert shop.run("git checkout -q main") == edited | {"NOTES.md": ("notes\n", None)}
    assert set(shop.run("git merge -q other")) == {"cart.py", "NOTES.md"}
    assert shop.run("git reset -q HEAD~1") == {}
    assert shop.run("git rm -q --cached tax.py") == {}
    assert shop.run("git reset -q --hard") == edited
    assert shop.run("touch tax.py NOTES.md") == {}
    assert set(shop.run("echo > .gitignore")) == {".gitignore"}


@pytest.mark.parametrize(
    "line",
    [
        "rm -r data",
        "rm data/*.csv",
        "git clean -qfdX",
        "find . -name '*.csv' -delete",
        "sh tidy.sh",
    ],
)
def test_ignored_files_are_kept_if_the_call_names_them(home, line):
    shop = Shop(home, COMMITTED | {"tidy.sh": "rm -r data build\n"})
    assert shop.run(line) == {"data/orders.csv": ("orders\n", None)}


def test_older_work_is_followed_through_a_move_and_until_a_commit(shop):
    assert shop.run("mv data old") == {
        "data/orders.csv": ("orders\n", None),
        "old/orders.csv": (None, "orders\n"),
    }
    shop.run("git stash -qu")
    shop.run("git stash pop -q")
    shop.run("git commit -qam Cart")
    shop.run("rm -r old cart.py")
    prior = {name for name, change in shop.changes.items() if change.before.is_prior_work}
    assert prior == {"old/orders.csv"}


def test_what_status_does_not_show_is_kept(home):
    shop = Shop(home)
    shop.shell(
        "git add cart.py; echo again > cart.py; git update-index --assume-unchanged tax.py;"
        "echo hidden > tax.py; git init -q inner; cd inner; echo a > a; git add a;"
        "git commit -qm A; echo b > b; cd ..; git worktree add -q tree; echo w > tree/w"
    )
    assert shop.run("tidy", "echo x > tax.py; rm inner/b tree/w") == {
        "tax.py": ("hidden\n", "x\n"),
        "inner/b": ("b\n", None),
    }
    cart = shop.session().calls[0].kept.files[str(shop.project / "cart.py")]
    assert Copies(Store()).get(cart.staged).data == b"cart, edited\n"
    assert shop.run("cd tree && tidy", "echo v > tree/v") == {"tree/v": (None, "v\n")}
    assert shop.run("rm -rf inner") == {"inner/a": ("a\n", None)}


def test_git_stands_in_for_a_named_file_that_cannot_be_copied(home):
    shop = Shop(home, COMMITTED | {"big.txt": "x" * (2 << 20)})
    Store().set_redaction(Redaction(copy_file_mb=1))
    assert shop.run("rm big.txt") == {"big.txt": ("x" * (2 << 20), None)}


def test_a_secret_in_a_name_is_not_stored_and_a_pattern_spoils_no_id(shop):
    Store().set_redaction(Redaction(patterns=("[0-9a-f]{32}",)))
    secret = "ab" * 16
    write(shop.project, {f"{secret}.txt": "x"})
    shop.allows_warnings = True
    shop.ask("tidy")
    stored = [path.read_bytes() for path in Path(Store().root).rglob("*") if path.is_file()]
    assert "holds a secret" in shop.warning and secret.encode() not in b"".join(stored)
    shop.shell("rm NOTES.md")
    assert shop.end() == {"NOTES.md": ("notes\n", None)}


def test_an_import_keeps_the_record(shop, cli):
    shop.run("rm NOTES.md")
    [recorded] = shop.session().calls
    line = {"sessionId": "s1", "cwd": str(shop.project), "timestamp": "2026-01-01T00:00:00Z"}
    use = {"type": "tool_use", "name": "Bash", "input": {"command": "rm NOTES.md"}}
    message = {"role": "assistant", "content": [use | {"id": "c1"}, use | {"id": "c2"}]}
    write(shop.home, {"s1.jsonl": json.dumps(line | {"type": "assistant", "message": message})})
    shutil.move(Store().log_path("s1"), shop.home / "sent.curt")
    cli("import", str(shop.home / "sent.curt"))
    cli("import", str(shop.home / "s1.jsonl"))
    first, second = shop.session().calls
    assert (first.kept, first.changed, second.kept) == (recorded.kept, recorded.changed, None)


def test_links_and_modes(shop):
    assert shop.run("tidy", "ln -s NOTES.md link; chmod +x tax.py") == {
        "link": (None, "NOTES.md"),
        "tax.py": ("tax\n", "tax\n"),
    }
    assert shop.changes["link"].after.is_link and shop.changes["tax.py"].after.mode & 0o100
    assert shop.run("echo more > link") == {"NOTES.md": ("notes\n", "more\n")}


def test_a_file_tool_needs_only_its_file_and_no_git(shop, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    for name, is_prior in (("cart.py", True), ("tax.py", False)):
        path = shop.project / name
        old = path.read_text()
        shop.ask("Edit", {"file_path": str(path), "old_string": old, "new_string": "new"})
        path.write_text("new")
        assert shop.end() == {name: (old, "new")} and shop.kept() == {name: old}
        assert shop.changes[name].before.is_prior_work == is_prior


def test_an_edit_on_another_disk_is_not_said_to_have_changed_nothing(shop):
    shop.ask("Edit", {"file_path": f"{shop.project}/far.py", "old_string": "a", "new_string": "b"})
    shop.end()
    assert shop.session().calls[0].real_changes is None


def test_the_golden_log_still_says_what_was_kept_and_changed():
    path = Path(__file__).parents[1] / "data/golden/format-1-copies.curt"
    session = parse_log(path.read_bytes(), str(path))
    first, second = session.calls
    assert [(c.kind, c.path) for c in first.real_changes] == [
        ("vanished", "/shop/NOTES.md"),
        ("changed", "/shop/tax.py"),
    ]
    assert first.real_changes[0].before.is_prior_work and not session.problems
    assert sorted(session.kept_before(second)) == ["/shop/cart.py", "/shop/tax.py"]


def test_a_session_in_the_home_folder_copies_only_what_is_named(home):
    shop = Shop(home, None)
    git(home, "init", "-q")
    shop.project = home
    assert shop.run("tidy; rm shop/NOTES.md", "rm shop/NOTES.md") == {
        "shop/NOTES.md": ("notes\n", None)
    }
    assert list(shop.kept()) == ["shop/NOTES.md"]


def test_which_calls_get_copies(shop):
    reading = ["git status; cat a | wc -l", "for f in *.py; do sed -n '/a/p' $f; done"]
    changing = ["ls | xargs tidy", "cat a > b", "sed -i s/a/b/ x", "echo $(tidy)", "ruff format"]
    for line in (*reading, *changing):
        shop.ask(line)
    assert [call.command for call in shop.session().calls if call.kept] == changing
    assert not any(plainly_only_reads(Run(line)) for line in changing)
    shop.rules = ["recommended"]
    assert shop.ask("git reset --hard") == "ask" and "cart.py" in shop.kept()
    assert shop.ask("rm -rf ~") == "deny" and not shop.kept()


def test_the_log_lists_a_file_again_only_if_it_changed(shop):
    shop.run("tidy", "rm NOTES.md")
    shop.run("tidy", "true")
    Store().drop_caches()
    shop.run("tidy", "true")
    events = [event for event in shop.session().events if isinstance(event, Kept)]
    assert [(len(kept.files), len(kept.dropped)) for kept in events] == [(2, 0), (0, 1), (0, 0)]
    assert shop.kept() == {"cart.py": "cart, edited\n"}


def test_who_else_could_have_made_a_change(shop, monkeypatch):
    shop.ask("tidy")
    first = shop.call
    shop.run("echo x > tax.py")
    assert shop.changes["tax.py"].also_by is None
    shop.ask("sweep")
    shop.shell("rm NOTES.md")
    assert set(shop.end(first)) == set(shop.end()) == {"NOTES.md"}
    assert shop.changes["NOTES.md"].also_by == "call"
    monkeypatch.setattr(keeper, "_LONG_CALL_MS", -1)
    shop.run("tidy; rm tax.py", "rm tax.py cart.py")
    assert [change.also_by for change in shop.changes.values()] == ["person", None]


def test_a_command_in_the_background_is_looked_at_again_when_it_ends(shop):
    shop.ask("Bash", {"command": "tidy", "run_in_background": True})
    assert shop.end(backgroundTaskId="b1") == {}
    shop.run("sweep", "echo x > tax.py")
    shop.shell("rm NOTES.md")
    ending = "<task-id>b1</task-id><tool-use-id>c1</tool-use-id><status>completed</status>"
    shop.send("UserPromptSubmit", prompt=f"<task-notification>{ending}</task-notification>")
    assert [shop.name(c.path) for c in shop.session().calls[0].real_changes] == ["NOTES.md"]


def test_random_operations_are_recorded_as_the_disk_shows_them(shop, scale):
    def on_disk():
        paths = [*shop.project.glob("*.*"), *shop.project.glob("d*r/*")]
        return {shop.name(path): path.read_text() for path in paths if path.is_file()}

    chance = random.Random(24)
    names = ["cart.py", "tax.py", "NOTES.md", "a b.txt", "dir/é.txt", "dir/x.txt"]
    for n in range(scale(15, 300)):
        first, second = chance.sample(names, 2)
        operations = [f"mkdir -p dir; echo {n} > '{first}'", f"rm '{first}'", f"git add '{first}'"]
        operations += [f"mv '{first}' '{second}'", "mv dir door", "rm -r door", "git stash -u"]
        operations += ["git add -A; git commit -m More", "git reset --hard", "git reset HEAD~1"]
        line = "; ".join(chance.sample(operations, 2))
        before = on_disk()
        recorded = shop.run("tidy", f"rm -rf door/dir; ({line}; rm -rf door/dir) >/dev/null 2>&1")
        sides = {name: (before.get(name), on_disk().get(name)) for name in before | on_disk()}
        assert recorded == {name: pair for name, pair in sides.items() if pair[0] != pair[1]}, line


def hook(shop, id, line="tidy", **options):
    payload = {"session_id": "s1", "cwd": str(shop.project), "hook_event_name": "PreToolUse"}
    payload |= {"tool_name": "Bash", "tool_input": {"command": line}, "tool_use_id": id}
    Path(shop.home, id).write_text(json.dumps(payload))
    with Path(shop.home, id).open() as stdin:
        command = [shutil.which("curt", path=os.path.dirname(sys.executable)), "record"]
        return subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, text=True, **options)


def test_hooks_that_are_killed_or_run_at_once_lose_nothing(shop):
    drafts = {f"drafts/{n}.md": f"draft {n}\n" * 50 for n in range(200)}
    write(shop.project, drafts)
    with hook(shop, "killed") as killed:
        while killed.poll() is None and not any(Path(Copies(Store()).folder).rglob("*")):
            time.sleep(0.001)
        killed.kill()
    for process in [hook(shop, id) for id in ("a", "b", "b")]:
        assert process.communicate()[0] == "" and process.returncode == 0
    session = shop.session()
    assert not session.problems and drafts.items() <= shop.kept().items()
    assert session.kept_before(session.calls[-1]) == session.kept_before(session.calls[-2])
    kept = [event.call for event in session.events if isinstance(event, Kept)]
    assert sorted(set(kept) - {"killed"}) == ["a", "b"] and kept.count("b") == 1


def test_a_full_disk_blocks_no_call_and_is_reported(shop):
    (shop.project / "photo.jpg").write_bytes(random.Random(1).randbytes(200_000))
    limit = (resource.RLIMIT_FSIZE, (50_000, 50_000))
    process = hook(shop, "a", preexec_fn=lambda: resource.setrlimit(*limit))
    reply = json.loads(process.communicate()[0])
    assert process.returncode == 0 and list(reply) == ["systemMessage"]
    assert "copying failed" in reply["systemMessage"]
    assert "copying failed" in shop.kept()["photo.jpg"] and shop.kept()["NOTES.md"] == "notes\n"


def test_named_files_come_first_and_the_rest_is_on_record(shop, monkeypatch):
    monkeypatch.setattr(limits, "KEPT_FILES", 1)
    shop.allows_warnings = True
    shop.ask("rm -r data")
    assert "some files have no copy" in shop.warning
    assert shop.kept() == {"data/orders.csv": "orders\n"}
    assert "more than 1 files" in shop.session().calls[-1].kept.gap
    shop.ask("rm -r data")
    assert not shop.warning  # the person is told once


def test_a_huge_or_unreadable_folder_does_not_crowd_out_other_work(shop, monkeypatch):
    write(shop.project, {f"dump/{n}.txt": "x" for n in range(20)})
    write(shop.project, {"new/a-locked/key": "x", "new/idea.py": "idea"})
    monkeypatch.setattr(limits, "KEPT_FILES", 8)
    listdir = os.listdir
    # Permissions would not stop the root user.
    monkeypatch.setattr(os, "listdir", lambda path: listdir(str(path).replace("locked", "gone")))
    shop.allows_warnings = True
    shop.ask("tidy")
    assert shop.warning and shop.kept()["new/idea.py"] == "idea"


def test_the_repository_is_not_written_to_and_runs_nothing(home):
    shop = Shop(home, COMMITTED | {".gitattributes": "* filter=spy diff=spy\n"})
    shop.shell("git commit -qam More; echo 1 > tax.py; git add tax.py; echo 2 > tax.py")
    for key in ("core.fsmonitor", "filter.spy.clean", "filter.spy.smudge", "diff.spy.textconv"):
        git(shop.project, "config", key, f"touch {home}/ran; cat")

    def stamps():
        return {path: path.stat().st_ctime_ns for path in shop.project.rglob("*")}

    before = stamps()
    shop.ask("tidy")
    assert stamps() == before
    shop.shell("git update-ref HEAD HEAD~1")
    before = stamps()
    assert shop.end() == {} and stamps() == before and not (home / "ran").exists()
