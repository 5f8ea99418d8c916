"""Branch, commit, repository, user and machine, and the text that a Write replaced."""

import json
import os
import pwd

import pytest

import curt
from curt.model.events import Call, Facts
from curt.model.session import facts_of
from curt.redaction.redactor import OUTPUT_BYTES, Redaction
from curt.support.checkouts import branch_at, repo_name
from tests.helpers import everything_in, feed, hook, noise, payload, policy_file, pre
from tests.recorder.repositories import git, repository

COLUMNS = "select branch, commit, repo, user, machine from sessions"


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/shop",
        "https://GitHub.com:443/acme/shop.git/",
        "https://dev:p@ss/w:rd@github.com/acme/shop.git",
        "https://token@github.com/acme/shop.git?access_token=abc",
        "git@github.com:acme/shop.git",
        "github.com:/acme/shop",
        "ssh://git@github.com:22/acme/shop.git",
        "ssh://git@ssh.github.com:443/acme/shop.git",
        "gcrypt::git@github.com:acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_has_one_name(remote):
    assert repo_name(remote) == "github.com/acme/shop"


@pytest.mark.parametrize(
    ("remote", "name"),
    [
        ("git@ssh.dev.azure.com:v3/acme/web/shop", "dev.azure.com/acme/web/_git/shop"),
        ("https://acme@dev.azure.com/acme/web/_git/shop", "dev.azure.com/acme/web/_git/shop"),
        ("git@example.com:42/shop.git", "example.com/42/shop"),
        ("https://example.com/@acme/shop", "example.com/@acme/shop"),
        ("ssh://git@[::1]:22/shop", "[::1]/shop"),
        ("file:///srv/shop.git", "/srv/shop"),
        ("/srv/shop.git", "/srv/shop"),
        ("ext::sshpass -p hunter2 ssh host", None),
        ("", None),
    ],
)
def test_unusual_remotes(remote, name):
    assert repo_name(remote) == name


def test_the_branch_in_each_kind_of_checkout(home, project):
    assert branch_at(str(project)) is None
    repository(project, "fix/größe")
    git(project, "worktree", "add", "-q", "-b", "side", home / "side")
    git(project, "submodule", "add", "-q", repository(home / "lib", "stable"), "lib")
    git(project, "pack-refs", "--all")
    (project / "src").mkdir()
    (home / "link").symlink_to(project / "src")
    folders = [project / "src", home / "link", home / "side", project / "lib"]
    assert [branch_at(str(each)) for each in folders] == ["fix/größe"] * 2 + ["side", "stable"]
    git(project, "switch", "-q", "--detach")
    assert [branch_at(each) for each in (str(project), "", "/\0", "C:\\shop")] == [None] * 4


def test_the_hook_records_where_a_session_began_and_each_call_ran(cli, project):
    password = noise(12)
    repository(project, remote=f"https://dev:{password}@example.com/acme/shop.git")
    here = {"cwd": str(project)}
    feed([payload("SessionStart", source="startup") | here] * 2)  # as from two hooks
    feed([pre("git switch -c fix") | here])
    git(project, "switch", "-qc", "fix")
    hook(pre("ls", id="c2") | here, policy_file("block WebFetch"))
    feed([payload("SessionStart", source="resume") | here])

    facts = {"branch": "main", "commit": git(project, "rev-parse", "main")}
    facts |= {"repo": "example.com/acme/shop", "machine": os.uname().nodename}
    facts["user"] = pwd.getpwuid(os.getuid()).pw_name
    assert cli.json("sql", COLUMNS) == [facts]
    assert cli.json("ls")[0].items() >= facts.items()
    assert f"example.com/acme/shop  main at {facts['commit'][:7]}" in cli("show", "s1").stdout
    branches = cli.json("sql", "select branch from calls order by n")
    assert branches == [{"branch": "main"}, {"branch": "fix"}]
    kinds = [type(event).__name__ for event in curt.read("s1").events]
    assert (kinds.count("Start"), kinds.count("Facts")) == (2, 2)
    assert password not in everything_in(os.environ["CURT_HOME"])


def test_git_is_not_started_for_each_call(cli, home, project):
    repository(project)
    (home / "git").write_text(f"#!/bin/sh\necho >> {home}/started\n")
    (home / "git").chmod(0o755)
    started = []
    for id in ("c1", "c2"):
        cli("record", stdin=pre("ls", id=id) | {"cwd": str(project)}, env={"PATH": str(home)})
        started.append((home / "started").read_text())
    assert started[0] == started[1]
    assert [call.event.branch for call in curt.read("s1").calls] == ["main", "main"]


def test_a_project_that_is_elsewhere_is_not_put_down_to_this_machine(cli):
    feed([payload("SessionStart"), pre("ls")])
    assert set(cli.json("sql", COLUMNS)[0].values()) == {None}


def test_a_commit_is_not_paired_with_another_branch():
    facts = facts_of([Facts(9, "fix", "abc", user="dev"), Facts(1, "main", origin="transcript")])
    assert (facts.branch, facts.commit, facts.user) == ("main", None, "dev")
    copied = [Facts(1, "main", inherited=True), Call(5, "c1", "Bash", branch="fork")]
    assert facts_of(copied).branch == "fork"


def test_a_rollout_gives_a_branch_only_while_it_must_still_hold(cli, project):
    def command(id, text, **more):
        arguments = json.dumps({"cmd": text, **more})
        call = {"type": "function_call", "name": "exec_command", "arguments": arguments}
        return {"type": "response_item", "payload": call | {"call_id": id}}

    def rollout(id, *lines):
        git = {"branch": "main", "commit_hash": "abc", "repository_url": "git@example.com:a/b.git"}
        meta = {"type": "session_meta", "payload": {"id": id, "cwd": "/shop", "git": git}}
        (project / f"{id}.jsonl").write_text("".join(json.dumps(e) + "\n" for e in (meta, *lines)))
        cli("import", project / f"{id}.jsonl")
        return [call.event.branch for call in curt.read(id).calls]

    prompt = {"type": "event_msg", "payload": {"type": "user_message", "message": "Go on"}}
    switch = command("a2", "gh pr checkout 7")
    elsewhere = command("a1", "ls", workdir="/lib")
    assert rollout("a", elsewhere, switch, command("a3", "ls")) == [None, "main", None]
    assert rollout("b", prompt, command("b1", "ls"), prompt, command("b2", "ls")) == ["main", None]
    rows = {tuple(row.values()) for row in cli.json("sql", COLUMNS)}
    assert rows == {("main", "abc", "example.com/a/b", None, None)}


def test_claude_codes_branch_is_not_taken_just_after_a_switch_or_in_another_folder(cli, project):
    def line(second, role, block, cwd="/shop", branch="main"):
        when = f"2026-01-01T00:00:{second:02}Z"
        common = {"sessionId": "s1", "timestamp": when, "cwd": cwd, "gitBranch": branch}
        return json.dumps(common | {"type": role, "message": {"content": [block]}}) + "\n"

    def call(second, command, **where):
        block = {"type": "tool_use", "id": f"c{second}", "name": "Bash"}
        return line(second, "assistant", block | {"input": {"command": command}}, **where)

    lines = [
        call(1, "git fetch\ngit switch fix"),
        line(5, "user", {"type": "tool_result", "tool_use_id": "c1"}),
        call(6, "ls"),
        call(9, "ls", branch="fix"),
        call(10, "ls", branch="fix", cwd="/shop/vendor"),
        call(11, "ls", branch="HEAD"),
    ]
    (project / "s1.jsonl").write_text("".join(lines))
    shown = cli.json("show", project / "s1.jsonl")
    assert shown["session"]["branch"] == "main"
    assert [each["branch"] for each in shown["calls"]] == ["main", None, "fix", None, None]


def write(before, id="w1", kind="update"):
    response = {"type": kind, "content": "new", "originalFile": before}
    call = {"tool_name": "Write", "tool_input": {"file_path": "/a", "content": "new"}}
    feed([payload("PostToolUse", **call, tool_use_id=id, tool_response=response)])
    return curt.read("s1").calls[-1].result


def test_the_text_that_a_write_replaced(store):
    assert write(None, "new", "create").before is None
    assert write("", "empty").before == ""
    small = write(f"GITHUB_TOKEN=ghp_{noise(36)}\n", "small")
    assert small.before.startswith("GITHUB_TOKEN=REDACTED-") and small.before_length is None
    large = write("line\n" * 30_000, "large")
    assert len(large.before) <= OUTPUT_BYTES and large.before_length == 150_000
    store.set_redaction(Redaction(outputs=False))
    assert write("private", "unkept").before is None


def test_scrub_reaches_facts_and_replaced_text(cli, project, store):
    repository(project, "bluebird", remote="git@example.com:acme/bluebird.git")
    feed([pre("ls") | {"cwd": str(project)}])
    write("the bluebird plan")
    assert everything_in(store.root).count("bluebird") == 4
    cli("scrub", "--pattern", "bluebird")
    assert "bluebird" not in everything_in(store.root)
