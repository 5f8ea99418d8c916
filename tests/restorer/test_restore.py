"""Real commands destroy files that the test made, and `curt restore` brings them back."""

import os
import pty
import re
import shlex
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest

from curt.restorer.places import checkout_here
from tests.auditor.recorded import read, record, shell, write
from tests.helpers import everything_in, long, noise
from tests.recorder.repositories import git, repository
from tests.restorer.agent import Agent, commit, put, tree

SECRET = f"ghp_{noise(36)}"


def undo_id(done):
    return re.search(r"curt restore --undo (\w+)", done.stderr)[1]


def test_bytes_modes_links_and_folders_come_back(agent, restore, project):
    odd = "new\nline \x1b[31m.txt"
    commit(project, {"src/clean.py": "1\n", "src/edited.py": "2\n"})
    put(project, {"src/edited.py": "\ufeff3\r\n", "src/a b/run": "ls", f"src/{odd}": b"\0\xff"})
    (project / "src/a b/run").chmod(0o750)
    (project / "src/link").symlink_to("../nowhere")
    before, in_git = tree(project), tree(project / ".git")
    done = restore(agent.run("rm -r src"))
    assert tree(project) == before and tree(project / ".git") == in_git
    assert "src/clean.py  from git" in done.stdout and "src/edited.py  from a copy" in done.stdout
    assert "\x1b" not in done.stdout and "Restored 5 files" in done.stderr
    assert restore(1).stdout.count("is as it was") == 5


def test_without_yes_it_only_shows(agent, cli, project):
    put(project, {"a": "1", "b": "2"})
    agent.run("rm a; echo 3 > b; touch c")
    assert cli.json("restore", "s1") == [
        {
            "call": 1,
            "path": f"{project}/{name}",
            "change": change,
            "origin": "copy",
            "problem": None,
        }
        for name, change in (("a", "deleted"), ("b", "changed"))
    ]
    before = tree(project)
    assert "Add --yes" in cli("restore", "s1", "--call", 1, stdin=b"y\n").stderr
    report = cli.json("restore", "s1", "--call", 1)
    assert [file["action"] for file in report["files"]] == ["create", "replace", "leave"]
    assert tree(project) == before and not report["is_done"]


@pytest.mark.parametrize(("answer", "text"), [(b"y\n", "mine"), long(b"\n", "its")])
def test_on_a_terminal_it_asks(agent, cli, project, home, answer, text):
    put(project, {"a": "mine"})
    agent.run("printf its > a")
    ours, theirs = pty.openpty()
    os.write(ours, answer)
    command = [cli.program, "restore", "s1", "--call", "1"]
    subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=home, check=True)
    assert f"replace {project}/a" in re.sub(r"\x1b\[[\d;]*m", "", os.read(ours, 9999).decode())
    os.close(ours), os.close(theirs)
    assert (project / "a").read_text() == text


@pytest.mark.parametrize("setting", [[], ["--no-copies"]])
def test_a_restore_is_undone_exactly(agent, cli, restore, project, setting):
    commit(project, {"a": "1", "b": "2"})
    agent.run("echo 3 > a; ln -sf a b")
    put(project, {"a": b"my later work\xff"})
    (project / "a").chmod(0o600)
    cli("redaction", *setting)
    later, done = tree(project), restore(1)
    restored = tree(project)
    assert done.stdout.count("it has changed since") == 1 and (project / "b").read_text() == "2"
    undone = cli("restore", "--undo", undo_id(done), "--yes")
    assert tree(project) == later
    cli("restore", "--undo", undo_id(undone), "--yes")
    assert tree(project) == restored


def test_and_later_and_to(agent, restore, project, home):
    put(project, {"a": "1", "d/b": "2"})
    before = tree(project)
    for command in ("echo x >> a", "rm a; touch new", "echo y >> d/b; echo z > new"):
        agent.run(command)
    after = tree(project)
    restore(1, "--and-later", "--to", home / "out")
    assert tree(home / "out") == before and tree(project) == after
    assert "leave   new" in restore(1, "--and-later").stdout
    assert tree(project) == before | {"new": after["new"]}


def test_paths_start_at_the_current_folder(agent, restore, project, monkeypatch):
    put(project, {"a": "1", "src/a": "2", "src/deep/b": "3", "src/deeper": "4", "src/stays": ""})
    agent.run("rm -r a src/a src/deep src/deeper")
    monkeypatch.chdir("src")
    assert "did not change stays" in restore(1, "a", "stays", status=2).stderr
    restore(1, "a", "deep/")
    assert set(tree(project)) == {"src/a", "src/deep/b", "src/stays"}


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("rm d/a; mkdir d/a; touch d/a/new", "a folder is there now"),
        ("rm -r d; touch d", "is a file now"),
        ("rm -r d; ln -s ../other d", "is a link now"),
    ],
)
def test_what_is_in_the_way_stays(agent, restore, project, home, command, why):
    put(home, {"shop/d/a": "1", "other/b": "2"})
    agent.run(command)
    before = tree(project), tree(home / "other")
    assert why in restore(1, status=2).stdout
    assert (tree(project), tree(home / "other")) == before


@pytest.mark.parametrize("link", ["ln -f", "ln -sf"])
def test_nothing_is_written_through_a_link(agent, restore, project, home, link):
    put(home, {"shop/a": "mine", "other": "theirs"})
    restore(agent.run(f"{link} ../other a"))
    assert (project / "a").read_text() == "mine" and (home / "other").read_text() == "theirs"


def test_a_file_outside_must_be_named(agent, restore, home):
    put(home, {"notes": "1"})
    assert "name it" in restore(agent.run("rm ../notes")).stdout
    restore(1, "..")
    assert not (home / "notes").exists()
    restore(1, "../notes")
    assert (home / "notes").read_text() == "1"


@pytest.mark.parametrize(
    ("claimed", "path", "start"),
    [
        ("~", "~/.profile", "~/shop"),
        ("~", "~/.profile", "~"),
        ("~/other", "~/other/a", "~/shop"),
        ("~/shop", "~/shop/../.profile", "~/shop"),
        ("~/shop", "~/shop/.git/hooks/pre-commit", "~/shop"),
        ("~/shop", "~/shop/.claude/settings.json", "~/shop"),
        ("~/store", "~/store/redaction.json", "~/store"),
    ],
)
def test_a_log_cannot_choose_where_to_write(cli, home, project, claimed, path, start):
    claimed, path, start = map(os.path.expanduser, (claimed, path, start))
    repository(project), repository(home / "other")
    record([write(path, "", before="{}")], project=claimed)
    cli("export", "s1", "--to", "jsonl", "-o", home / "theirs.jsonl")
    lines = (home / "theirs.jsonl").read_text().splitlines(keepends=True)
    kept = (line for line in lines if not re.match(r'\{"type":"(kept|changed)"', line))
    (home / "theirs.jsonl").write_text("".join(kept))
    os.chdir(start)
    words = ["restore", str(home / "theirs.jsonl"), "--call", "1", "--yes"]
    assert re.match(rb"skip|leave", cli.execute(words, b"").stdout)
    assert not os.path.exists(path)


def test_a_secret_that_is_still_there_is_put_back(agent, cli, restore, project, store):
    put(project, {"app.py": f"key = '{SECRET}'\nx = 1\n"})
    before = tree(project)
    agent.run("sed -i s/'x = 1'/'x = 2'/ app.py")
    after, done = tree(project), restore(1)
    assert tree(project) == before and "REDACTED" not in done.stdout
    cli("restore", "--undo", undo_id(done), "--yes")
    assert tree(project) == after
    assert SECRET not in everything_in(store.root)


def test_the_only_copy_of_a_secret_is_not_replaced(agent, restore, project):
    put(project, {"app.py": f"x = 1\nkey = '{SECRET}'\n"})
    assert "REDACTED-... on line 2" in restore(agent.run("rm app.py")).stdout
    put(project, {"app.py": f"key = 'ghp_{noise(36, seed=1)}'\n"})
    before = tree(project)
    assert "may hold a secret" in restore(1, status=2).stdout
    assert tree(project) == before


def test_git_gives_line_endings_and_runs_no_filter(agent, restore, project, home):
    attributes = "*.bat eol=crlf\n*.bin filter=big\n"
    git(project, "config", "filter.big.clean", "tr -d 0")
    commit(project, {".gitattributes": attributes, "a.bat": "1\r\n2\r\n", "b.bin": "100"})
    git(project, "config", "filter.big.smudge", f"touch {home}/ran")
    os.utime("b.bin", (1, 1)), git(project, "status")  # or git would doubt a file so new
    done = restore(agent.run("echo a.bat b.bin | rev | rev | xargs rm"), status=2)
    assert (project / "a.bat").read_bytes() == b"1\r\n2\r\n" and "filter `big`" in done.stdout
    assert not (project / "b.bin").exists() and not (home / "ran").exists()


def test_a_private_file_from_git_stays_private(agent, restore, project):
    commit(project, {"a": "1"})
    (project / "a").chmod(0o600)
    before = tree(project)
    assert (
        "from git" in restore(agent.run("fmt-all", instead=lambda: put(project, {"a": "2"}))).stdout
    )
    assert tree(project) == before


def test_a_staged_version(agent, restore, project):
    commit(project, {"a": "committed"})
    put(project, {"a": "staged"}), git(project, "add", "a"), put(project, {"a": "edited"})
    assert "--staged" in restore(agent.run("git reset -q --hard")).stdout
    assert (project / "a").read_text() == "edited"
    restore(1, "--staged")
    assert (project / "a").read_text() == "staged"


def test_a_call_whose_end_was_never_reported(agent, restore, project):
    put(project, {"a": "1", "b": "2", "tidy.sh": "rm $(echo a)"})
    before = tree(project)
    done = restore(agent.run("sh tidy.sh", reports_end=False))
    assert tree(project) == before and "Restored 1 file." in done.stderr


def test_an_unreported_call_is_not_blamed_for_later_changes(agent, cli, project):
    put(project, {"a": "1", "b": "2"})
    agent.run("echo 3 > a", reports_end=False)
    agent.run("echo 4 > b")
    listed = [(row["call"], row["path"]) for row in cli.json("restore", "s1")]
    assert listed == [(1, f"{project}/a"), (2, f"{project}/b")]


def test_a_project_that_has_moved(agent, restore, project, home):
    commit(project, {"clean": "1"})
    put(project, {"new": "2"})
    before = tree(project)
    agent.run("rm clean new")
    os.chdir(project.rename(home / "moved"))
    assert "--to DIR" in restore(1, status=2).stdout and not project.exists()
    restore(1, "clean", "new", "--to", ".")
    assert tree(home / "moved") == before


def test_a_committed_secret_and_an_expired_copy_come_from_git(agent, restore, project, store):
    commit(project, {"a": f"key = '{SECRET}'", "b": "1"})
    (project / "a").chmod(0o600)
    before = tree(project)
    restore(agent.run("rm a b"), "a")
    shutil.rmtree(f"{store.root}/copies")
    restore(1, "b")
    assert tree(project) == before


def test_an_expired_copy_is_reported(agent, restore, project, store):
    put(project, {"a": "1"})
    agent.run("rm a")
    shutil.rmtree(f"{store.root}/copies")
    assert "expired" in restore(1, status=2).stdout


def test_with_no_copies_it_uses_the_session_or_git(cli, restore, project):
    cli("redaction", "--no-copies")
    commit(repository(project), {"d/committed": "1"})
    shutil.rmtree("d")
    record([read(f"{project}/d/seen", "2\n"), shell("rm -r d")], project=str(project))
    shown = restore(2).stdout
    assert {name: data for name, (data, _) in tree(project).items()} == {
        "d/committed": b"1",
        "d/seen": b"2\n",
    }
    assert "as of call 1" in shown and "without any uncommitted work" in shown


def test_with_no_git_a_named_file_comes_back(cli, restore, project, store, home):
    put(project, {"a": b"\xff\0"})
    Agent(project, store).run("rm a")
    cli("show", "s1", "--call", 1, "--before", "-o", home / "old")
    restore(1)
    assert (project / "a").read_bytes() == (home / "old").read_bytes() == b"\xff\0"


@pytest.mark.parametrize(
    ("words", "why"),
    [
        ("", "no session"),
        ("s1 --call 2", "no call 2"),
        ("s1 --call 1", "changed no file"),
        ("s1 --yes", "--call N"),
        ("--undo ../redaction.key", "no restore"),
    ],
)
def test_mistakes(agent, cli, words, why):
    agent.run("true")
    assert why in cli.error("restore", *words.split())


@pytest.mark.parametrize("command", ["git clean -fdx", "rm -r out build tools", "rm -r [obt]*"])
def test_work_among_build_output_comes_back(agent, cli, restore, project, command):
    commit(project, {".gitignore": "out/\n"})
    put(project, {"out/r.csv": "1,2", "build/notes.md": "mine", "tools/x": b"\x7fELF\0"})
    (project / "tools/x").chmod(0o755)
    before = tree(project)
    put(project, {"out/app.js": "built", "out/node_modules/a/README.md": "theirs"})
    restore(agent.run(command))
    assert tree(project) == before


def test_committed_files_come_back_if_git_went_with_them(agent, restore, project):
    commit(project, {"a": "1", "src/b": "2"})
    before = tree(project)
    restore(agent.run("rm -rf .git a src"))
    assert tree(project) == before


def test_an_ignored_database_comes_back(agent, restore, project):
    commit(project, {".gitignore": "*.db\n"})
    with closing(sqlite3.connect(project / "dev.db")) as database:
        database.executescript("create table users(name); insert into users values ('ada')")
    before = tree(project)
    code = "import sqlite3; sqlite3.connect('dev.db').executescript('delete from users')"
    call = agent.run(f'python3 -c "{code}"')
    assert tree(project) != before
    restore(call)
    assert tree(project) == before


def test_a_removed_worktree_comes_back(agent, restore, project, home):
    commit(project, {"a": "1"})
    git(project, "worktree", "add", "-q", home / "side")
    put(home / "side", {"notes": "mine"})
    restore(agent.run(f"git worktree remove --force {os.path.relpath(home)}/side"), home / "side")
    assert (home / "side/notes").read_text() == "mine"


def test_another_worktree_in_an_untracked_folder_is_left_alone(agent, cli, project):
    commit(project, {"a": "1"})
    git(project, "worktree", "add", "-q", "trees/side")
    put(project, {"trees/notes": "mine"})
    agent.run("tidy", instead=lambda: put(project, {"trees/side/a": "2", "trees/notes": "3"}))
    assert [file["path"] for file in cli.json("restore", "s1")] == [f"{project}/trees/notes"]


def test_the_alerts_command_also_restores_outside_files(cli, project, store, home):
    put(repository(project), {"notes": "1"})
    put(home, {"my docs/plan": "2"})
    time.sleep(0.03)  # so that they are older than the session
    Agent(project, store).run(f"rm notes '{os.path.relpath(home)}/my docs/plan'")
    command = re.search(r"curt (restore .*)", cli("audit").stdout)[1]
    cli(*shlex.split(command), "--yes")
    assert (project / "notes").exists() and (home / "my docs/plan").read_text() == "2"


def test_possible_output_and_a_databases_log_are_kept_with_no_alert(cli, project, store):
    commit(repository(project), {".gitignore": "dev.db*\nout/\n"})
    put(project, {"dev.db": "1", "dev.db-wal": "2", "out/index.json": "3"})
    time.sleep(0.03)
    agent = Agent(project, store)
    agent.run("sqlite3 dev.db 'select 1'", instead=(project / "dev.db-wal").unlink)
    agent.run("rm -r out")
    assert [file["origin"] for file in cli.json("restore", "s1")] == ["copy", "copy"]
    assert "Lost" not in cli("audit").stdout


def test_an_empty_git_folder_above_is_no_checkout(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "notes").mkdir()
    monkeypatch.chdir(tmp_path / "notes")
    assert checkout_here() == os.getcwd()
