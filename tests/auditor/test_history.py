import subprocess
from pathlib import Path

import pytest

from tests.auditor.recorded import edit, patch, record, shell, write


def git(folder, *words):
    identity = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    return subprocess.check_output(["git", *identity, "-C", folder, *words], text=True).strip()


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    (root := tmp_path / "shop").joinpath("api").mkdir(parents=True)
    git(root, "init", "-q")
    git(root, "commit", "-q", "--allow-empty", "-m", "root")
    monkeypatch.chdir(root)
    return root


def brief(entries):
    return [(entry["n"], entry["kind"]) for entry in entries]


def test_each_way_of_changing_a_file_newest_first(cli):
    record(
        [
            "Start",
            write("src/a.py", "1\n"),
            edit("src/a.py", outcome="refused"),
            edit("src/a.py", outcome="failed"),
            "Go on",
            patch("*** Update File: src/a.py\n@@\n-1\n+2"),
            shell("cd src && echo 3 >> a.py && false", outcome="failed"),
            shell("sed -i s/2/4/ src/*.py"),
            shell("git restore src/a.py; git restore --staged src; cat src/a.py"),
            edit("src/a.pyi"),
            edit("lib/src/a.py"),
            shell("rm -r src"),
        ]
    )
    entries = cli.json("log", "src/a.py")
    kinds = [(10, "delete"), (7, "restore"), (6, "edit"), (5, "edit"), (4, "edit"), (1, "create")]
    assert brief(entries) == kinds
    assert [entries[0]["prompt"], entries[-1]["prompt"]] == ["Go on", "Start"]
    assert brief(cli.json("log", "src/", "-n", 2)) == [(10, "delete"), (8, "edit")]
    assert brief(cli.json("log", "*.pyi")) == [(8, "edit")]
    assert cli.json("log", "src", "--agent", "codex") == []


def test_diffs(cli):
    record(
        [
            write("a", "1\n2\n", before="1\n"),
            edit("a", "2", "\x1b[2J"),
            patch("*** Update File: a\n@@ def f\n 1\n-2\n+3\n*** Add File: b\n+other"),
            shell(
                "apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n-3\n+4\n*** End Patch\nE"
            ),
            shell("rm a"),
        ]
    )
    assert [entry["diff"] for entry in cli.json("log", "-p", "a")] == [
        None,
        "@@\n-3\n+4\n",
        "@@\n 1\n-2\n+3\n",
        "@@\n-2\n+\x1b[2J\n",
        "@@ -1 +1,2 @@\n 1\n+2\n",
    ]
    assert "    +\\x1b[2J\n" in cli("log", "-p", "a").stdout


def test_a_path_matches_in_every_checkout(cli, checkout, monkeypatch):
    cli("redaction", "--no-copies")  # the hook would see that these edits are never made
    git(checkout, "worktree", "add", "-q", "../fix")
    ours = {
        "here": (checkout, "api/a.py"),
        "subfolder": (checkout / "api", "a.py"),
        "worktree": (checkout.parent / "fix", "api/a.py"),
        "machine": ("/Users/kim/shop", "api/a.py"),
        "machine-subfolder": ("/Users/kim/shop/api", "a.py"),
        "agent-worktree": ("/srv/shop", ".claude/worktrees/x/api/a.py"),
        "windows": ("C:\\dev\\shop", "api\\a.py"),
    }
    others = {"deeper": ("/srv/shop/old", "api/a.py"), "unrelated": ("/srv/blog", "api/a.py")}
    for session, (project, path) in (ours | others).items():
        record([edit(path)], session, str(project))

    def sessions(*words):
        return {entry["session"] for entry in cli.json("log", *words)}

    assert sessions("api/a.py") == sessions(checkout / "api") == set(ours)
    assert sessions("a.py") == set()
    assert "/srv/blog" in cli("log", "api/a.py").stderr
    assert sessions("api/a.py", "--project", "blog") == {"unrelated"}
    monkeypatch.chdir("api")
    assert sessions("a.py") == sessions(".") == sessions(":/api/a.py") == set(ours)


def test_remotes_decide_over_folder_names(cli, checkout, tmp_path):
    cli("redaction", "--no-copies")  # the hook would see that these edits are never made
    git(checkout, "remote", "add", "origin", "git@example.com:team/shop.git")
    for session, folder, owner in (("clone", "work", "team"), ("namesake", "x/shop", "rival")):
        git(tmp_path, "init", "-q", folder)
        git(tmp_path / folder, "remote", "add", "origin", f"https://example.com/{owner}/shop")
        record(["Go", edit("a.py")], session, str(tmp_path / folder))
    assert [entry["session"] for entry in cli.json("log", "a.py")] == ["clone"]


def test_what_led_to_a_commit(cli):
    record(
        [
            edit("old.py"),
            shell("git commit -am one", "[main abc1111] one"),
            edit("a.py"),
            edit("/tmp/notes"),
            shell("pytest", outcome="failed"),
            shell("git commit -am two", "[main abc1222] two"),
            edit("b.py"),
            shell("git commit -a --amend -m two", "[main def3333] two"),
            edit("later.py"),
        ]
    )
    record([shell("git log --oneline", "abc1222 two")], "reader")
    led = [(5, "test"), (3, "edit")]
    assert brief(cli.json("log", "ABC12")) == [(6, "commit"), *led]
    assert brief(cli.json("log", "def3333" + "0" * 33)) == [(8, "commit"), (7, "edit"), *led]
    assert "abc1111, abc1222" in cli.error("log", "abc1")
    assert "No recorded call made commit 9999999" in cli("log", "9999999").stderr
    assert len(cli.json("sql", "select hash from commits")) == 3


def test_a_name_that_git_knows(cli, checkout):
    record([shell("git commit -m root", f"[main {git(checkout, 'rev-parse', 'HEAD')[:7]}] root")])
    assert brief(cli.json("log", "HEAD")) == [(1, "commit")]


def test_a_word_that_is_both(cli):
    record([edit("cafe"), edit("beef"), shell("git commit -am x", "[main cafe123] x")])
    assert brief(cli.json("log", "beef")) == [(2, "edit")]
    assert "curt log -- cafe" in cli.error("log", "cafe")
    assert "commit" not in cli("log", "--", "cafe").stdout
    assert "cafe123" in cli("log", "cafe", "--").stdout
    assert "options before" in cli.error("log", "--", "cafe", "-p")
    assert "name a path" in cli.error("log")


def test_times_bound_each_change(cli):
    sample = Path(__file__).parents[2] / "samples" / "hasty.curt"
    cli("import", sample)
    newest = cli.json("log", "/")[0]
    assert newest in cli.json("log", "/", "--since", newest["ts"])
    assert newest not in cli.json("log", "/", "--until", newest["ts"])
