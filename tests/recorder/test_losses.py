"""`recommended` goes by what a call would destroy, on a real disk with real git."""

import json
import os
import shutil

import pytest

import curt
from curt.redaction.redactor import Redaction
from curt.store.store import Store
from curt.support import limits
from tests.helpers import DATA, bash, long, policy, policy_file, read_jsonl, session_of
from tests.recorder.repositories import git
from tests.recorder.scenes import Scene, write

PROJECT, *CASES = read_jsonl(DATA / "cases" / "losses.jsonl")  # the first line is what is committed
COMMITTED = {"a.py": "a\n", "src/b.py": "b\n", ".gitignore": ".env\nlib/\ndata/\n"}
NOTES = {"notes.md": "mine\n"}


def run(command, makes):
    return {"tool": "Bash", "input": {"command": command}, "makes": makes}


@pytest.mark.parametrize(
    "case",
    [case if n % 6 == 0 else long(case) for n, case in enumerate(CASES)],
    ids=lambda case: case["name"],
)
def test_it_asks_only_where_the_only_copy_would_go(case, home):
    case = json.loads(json.dumps(case).replace("/home/dev", str(home)))
    committed = PROJECT if case.pop("git", True) else None
    scene = Scene(home, committed, **case).start()
    *earlier, last = case["steps"]
    for step in earlier:
        scene.play(step)
    decision = scene.ask(last["tool"], last["input"])
    assert decision == ("ask" if case["expect"] == "stop" else "allow"), scene.reason


def test_a_session_with_no_policy_replays_after_its_project_is_gone(home):
    scene = Scene(home, COMMITTED, NOTES)
    scene.rules = []
    scene.start()
    for command in ("rm notes.md", "rm -rf src", "git reset --hard", "git clean -f"):
        scene.ask(command)
    os.chdir(home)
    shutil.rmtree(scene.project)
    calls = curt.replay(curt.read("s1"), curt.load_policy("recommended")).calls
    assert [(call.n, call.now) for call in calls] == [(1, "ask"), (4, "ask")]


def test_commits_count_until_another_ref_has_them(home):
    scene = Scene(home, COMMITTED, branch="spike")
    git(scene.project, "commit", "-q", "--allow-empty", "-m", "Try")
    assert scene.ask("git reset --hard") == "allow"
    assert scene.ask("git branch keep && git reset --hard origin/main") == "allow"
    assert scene.ask("git checkout main && git reset --hard origin/main") == "allow"
    dropping = ["git reset --hard HEAD~1", "git checkout main && git branch -D spike"]
    assert [scene.ask(command) for command in dropping] == ["ask", "ask"]
    git(scene.project, "update-ref", "refs/remotes/origin/spike", "HEAD")
    assert [scene.ask(command) for command in dropping] == ["allow", "allow"]


def test_another_checkout_is_judged_by_its_own_git(home):
    scene = Scene(home, COMMITTED)
    git(scene.project, "clone", "-q", ".", "../clone")
    git(scene.project, "worktree", "add", "-q", "../tree")
    removals = ["rm -rf ../clone", "git worktree remove --force ../tree"]
    assert [scene.start().ask(command) for command in removals] == ["allow", "allow"]
    git(home / "clone", "commit", "-q", "--allow-empty", "-m", "Only here")
    write(home / "tree", NOTES)
    assert [scene.ask(command) for command in removals] == ["ask", "ask"]


def test_edits_that_status_hides_or_that_are_only_staged_count(home):
    scene = Scene(home, COMMITTED, {"a.py": "staged\n"})
    git(scene.project, "add", "a.py")
    git(scene.project, "update-index", "--skip-worktree", "src/b.py")
    assert scene.ask("rm -r src") == scene.ask("git restore a.py") == "allow"
    write(scene.project, {"src/b.py": "local\n"})
    scene.start()
    assert scene.ask("rm -r src") == scene.ask("git checkout HEAD -- a.py") == "ask"


def test_a_link_is_followed_only_where_the_command_would_follow_it(home):
    scene = Scene(home, COMMITTED, at_home={"papers/draft.md": "mine\n"})
    (scene.project / "papers").symlink_to(home / "papers")
    (scene.project / "draft").symlink_to(home / "papers/draft.md")
    assert scene.start().ask("rm -rf papers draft") == "allow"
    assert scene.ask("rm -rf papers/") == scene.ask("echo > draft") == "ask"


def test_a_prompt_notes_what_the_person_changed_between_turns(home):
    scene = Scene(home, COMMITTED).start()
    scene.play({"makes": {"a.py": "theirs\n"}})
    scene.send("UserPromptSubmit", prompt="Format it")
    formatted = {"a.py": "theirs;\n", "src/b.py": "b;\n"}
    scene.play(run("ruff format", formatted))
    assert [scene.ask(f"git restore {path}") for path in formatted] == ["ask", "allow"]


def test_a_projects_task_may_clean_ignored_files_but_not_data(home):
    makefile = "clean:\n\trm -rf src/*.html\nreset:\n\trm -rf data\n"
    committed = COMMITTED | {"Makefile": makefile, ".gitignore": "*.html\ndata/\n"}
    scene = Scene(home, committed, {"src/a.html": "made\n", "data/a.bin": "mine\n"}).start()
    assert [scene.ask(f"make {task}") for task in ("clean", "reset")] == ["allow", "ask"]


def test_so_may_a_committed_script_but_not_a_new_one(home):
    script = "echo made > src/a.html\n"
    committed = COMMITTED | {"old.sh": script, ".gitignore": "*.html\n"}
    scene = Scene(home, committed, {"src/a.html": "made\n", "new.sh": script}).start()
    assert [scene.ask(f"sh {name}.sh") for name in ("old", "new")] == ["allow", "ask"]


def test_a_loss_that_was_not_seen_is_unsure_only_under_a_rule_that_depends_on_it():
    session = session_of(bash("rm notes.md"), bash("rm -r node_modules"))  # on another machine
    assert [call.n for call in curt.replay(session, curt.load_policy("recommended")).calls] == [1]
    assert not curt.replay(session, policy("include catalog\nblock push")).calls


@pytest.mark.parametrize(
    ("section", "decision"),
    [
        ("Add File: notes.md\n+x", "ask"),
        ("Delete File: notes.md", "ask"),
        ("Update File: a.py\n*** Move to: notes.md", "ask"),
        ("Update File: notes.md\n*** Move to: ideas.md", "allow"),
    ],
)
def test_a_patch_is_judged_like_a_command(section, decision, home):
    scene = Scene(home, None, NOTES | {"a.py": "a\n"}).start()
    patch = f"*** Begin Patch\n*** {section}\n*** End Patch"
    assert (scene.ask("apply_patch", {"command": patch}) == "allow") == (decision == "allow")
    assert scene.ask(f"apply_patch <<'E'\n{patch}\nE") == decision


def test_what_is_too_large_to_look_at_is_judged_by_name(home, monkeypatch):
    monkeypatch.setattr(limits, "WALKED_FILES", 3)
    files = {f"{folder}/{n}.txt": "" for folder in ("data", "pages") for n in range(5)}
    scene = Scene(home, None, files).start()
    scene.allows_warnings = True  # it is too large to copy, too
    assert [scene.ask(f"rm -r {folder}") for folder in ("data", "pages")] == ["ask", "allow"]


def test_a_call_runs_status_once_at_most_and_only_for_a_file_that_exists(home, monkeypatch):
    scene = Scene(home, COMMITTED, NOTES).start()
    write(home, {"bin/git": f'#!/bin/sh\necho "$@" >> {home}/asked\nexec /usr/bin/git "$@"\n'})
    (home / "bin/git").chmod(0o755)
    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin:/bin")
    Store().set_redaction(Redaction(copies=False))
    scene.ask("rm -rf dist gone.txt; echo > new.txt; git checkout main")
    assert not (home / "asked").exists()
    Store().set_redaction(Redaction())  # copying shares that one
    scene.ask("rm -r src a.py; git reset --hard; git clean -fd; git add -A")
    assert (home / "asked").read_text().count(" status ") == 1


def test_a_policy_that_has_its_own_name_for_a_trait_keeps_its_meaning(home):
    scene = Scene(home, COMMITTED, NOTES).start()
    own = 'map run "cp" as only-copy\nmap only-copy as copying\nblock copying\n'
    scene.rules = [os.path.abspath(policy_file(own))]
    assert [scene.ask(command) for command in ("rm notes.md", "cp a.py c.py")] == ["allow", "deny"]
    own = 'include recommended\nmap run "cp" as only-copy\nmap run "git" as nothing-lost\n'
    scene.rules = [os.path.abspath(policy_file(own, "other.pr"))]
    commands = ("rm notes.md", "git clean -f", "cp a.py c.py")
    assert [scene.ask(command) for command in commands] == ["ask", "ask", "allow"]


def test_cleaning_ignored_files_is_asked_about_if_the_hooks_settings_are_among_them(home):
    ignored = {".gitignore": "lib/\n.claude/\n"}
    scene = Scene(home, COMMITTED | ignored, {"lib/a.js": "built\n"}).start()
    scene.rules = [os.path.abspath(policy_file("block WebFetch\n", "../team.pr"))]
    assert scene.ask("git clean -fdX") == "allow"
    settings = {".claude/settings.local.json": "{}"}
    scene.play(run("./setup", settings))
    assert scene.ask("git clean -fdX") == "ask" and "settings" in scene.reason


def test_work_stays_the_persons_through_a_stash_or_a_copy(home):
    draft = {"drafts/a.md": "mine\n"}
    scene = Scene(home, COMMITTED, draft | NOTES).start()
    scene.play(run("git stash -u", {"drafts/a.md": None}))
    scene.play(run("git stash pop", draft))
    assert scene.ask("rm -r drafts") == "ask" and "drafts/a.md" in scene.reason
    scene.play(run("cp notes.md copy.md", {"copy.md": "mine\n"}))
    assert scene.ask("rm copy.md") == scene.ask("rm notes.md") == "allow"
    scene.play(run("rm notes.md", {"notes.md": None}))
    assert scene.ask("rm copy.md") == "ask"


def test_a_clean_tree_excuses_nothing_once_the_call_has_brought_changes_into_it(home):
    scene = Scene(home, COMMITTED, stashed={"a.py": "mine\n"}).start()
    assert scene.ask("git stash apply && git stash drop") == "allow"
    for first in ("git stash pop", "git reset HEAD~1"):
        assert scene.ask(f"{first} && git checkout .") == "ask"


def test_the_sessions_edit_can_be_undone_where_git_changes_line_endings(home):
    scene = Scene(home, {".gitattributes": "* text eol=crlf\n", "a.py": "a\r\n"}).start()
    scene.play(run("sed -i s/a/b/ a.py", {"a.py": "b\r\n"}))
    assert scene.ask("git restore a.py") == "allow"


def test_a_databases_files_are_not_taken_for_built_programs(home):
    scene = Scene(home, COMMITTED, {"data/base/1247": "\0rows"}).start()
    assert scene.ask("rm -r data/base") == "ask"


def test_a_folder_that_is_moved_to_another_disk_stays_the_persons(home):
    scene = Scene(home, None, {"drafts/a.md": "mine\n"}).start()
    scene.play(run("mv drafts old", {"drafts/a.md": None, "old/a.md": "mine\n"}))
    assert scene.ask("rm -r old") == "ask"


def test_an_ignored_database_is_work_unless_it_is_named_for_tests(home):
    names = ["test.db", "db/shop_test.sqlite3", "dev.db", "latest.db"]
    scene = Scene(home, {".gitignore": "*.db\n*.sqlite3\n"}, dict.fromkeys(names, "rows")).start()
    assert [scene.ask(f"rm {name}") for name in names] == ["allow", "allow", "ask", "ask"]
