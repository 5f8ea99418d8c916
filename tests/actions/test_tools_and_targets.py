"""MCP calls, the bodies of HTTP requests, and the targets that local configuration gives."""

import contextlib
import json
import random
import shutil
from pathlib import Path

import pytest

import curt
from curt.actions.configuration import UnknownError, name_in
from curt.actions.request import Request
from curt.model.site import Site
from curt.recorder.observe import MachineObserver
from tests.helpers import (
    DATA,
    PROJECT,
    decision,
    everything_in,
    hook,
    noise,
    payload,
    policy,
    pre,
    read_jsonl,
)

CASES = read_jsonl(DATA / "cases" / "tools-and-targets.jsonl")


@pytest.fixture(scope="module")
def recommended():
    return curt.load_policy("recommended")


def on_disk(home, tool, fields, files, environment=None):
    """A request in a project that holds these files. A path with `~/` is in the home folder."""
    site = Site(project=f"{home}/shop", home=str(home))
    Path(site.project).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path = Path(site.resolve(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="")
    fields = json.loads(json.dumps(fields).replace("/home/dev", str(home)))
    return Request(
        tool, fields, site, site.project, observer=MachineObserver(site, environment or {})
    )


def is_risky(request, recommended):
    (tags,) = recommended.match(request).tags
    return any("risky" in names for names in tags)


def test_accidents_are_risky_and_their_look_alikes_are_not(home, recommended):
    usual = {"~/Documents/tax.txt": "2025\n", "~/.ssh/authorized_keys": "old\n"}
    wrong = []
    for number, case in enumerate(CASES):
        files = usual | case.get("files", {})
        request = on_disk(home / str(number), case["tool"], case["input"], files)
        if is_risky(request, recommended) != (case["expect"] == "stop"):
            wrong.append(case)
    assert len(CASES) > 200 and wrong == []


@pytest.mark.parametrize(
    ("command", "environment", "target"),
    [
        ("npx prisma migrate reset", {"DATABASE_URL": "mysql://db/live"}, "the database db/live"),
        ("npx prisma migrate reset", {}, "the database localhost/shop_test"),
        ("unset DATABASE_URL; npx prisma migrate reset", {}, ""),
        ("helm uninstall shop", {"KUBECONFIG": "/none:/home/dev/two"}, "the kube context eu-1"),
        ("ssh web helm uninstall shop", {"KUBECONFIG": "/home/dev/two"}, ""),
        ("aws s3 rb s3://a", {"AWS_PROFILE": "billing"}, "the AWS profile billing"),
        ("docker rm db", {"DOCKER_HOST": "ssh://me@vps"}, "the Docker context ssh://vps"),
    ],
)
def test_the_agents_environment_comes_before_files(command, environment, target, home):
    files = {
        ".env": "\ufeffDATABASE_URL = 'postgres://localhost/shop_test' # mine\r\n",
        "~/two": 'current-context: "eu-1"',
    }
    environment = {name: text.replace("/home/dev", str(home)) for name, text in environment.items()}
    request = on_disk(home, "Bash", {"command": command}, files, environment)
    assert request.actions[-1].target == target


def test_no_part_of_a_password_is_kept():
    for seed in range(500):
        chance = random.Random(seed)
        password = "".join(chance.choices(["Zq9", *"@/:?#;&=% "], k=6))
        for url in (
            f"postgres://app:{password}@db/shop",
            f"postgres://db/shop?password={password}",
            f"sqlserver://db;password={password}",
            f"host=db password={password}",
        ):
            with contextlib.suppress(UnknownError):
                assert "Zq9" not in name_in("DATABASE_URL", url), url


def test_only_the_targets_name_is_stored_and_replay_needs_no_more(cli, home):
    project, password = home / "shop", noise(6)
    (project / ".env").write_text(f"DATABASE_URL=mysql://app:{password}@db.prod.example.com/shop")
    (project / "load.sql").write_text(f"DROP TABLE a; INSERT INTO b VALUES ('{password}');")
    for id, command in enumerate(["source .env; npx prisma db push", "psql shop -f load.sql"]):
        cli("record", stdin=pre(command, id=str(id)) | {"cwd": str(project)})
    shutil.rmtree(project)
    assert password not in everything_in(home)
    pushed, loaded = curt.replay(curt.read("s1"), curt.load_policy("recommended")).calls
    assert (pushed.now, loaded.now) == ("ask", "ask")
    assert "the database db.prod.example.com/shop" in pushed.reason


@pytest.mark.parametrize(("agent", "answer"), [("claude-code", "ask"), ("codex", "deny")])
def test_the_hook_stops_an_mcp_call_of_either_agent(agent, answer):
    call = {"tool_name": "mcp__db__query", "tool_input": {"sql": "DROP TABLE a"}}
    reply = hook(payload("PreToolUse", tool_use_id="1", **call), "recommended", agent=agent)
    assert decision(reply) == answer and "destructive-database" in reply.stdout


@pytest.mark.parametrize(
    ("rules", "decided"),
    [
        ("block * except mcp__box__run_command", "allow"),
        ("limit shell to 1 per session", "allow"),
        ("limit * to 1 per session", "allow"),
        ('map run "git push" as push\nblock push', "deny"),
    ],
)
def test_what_is_inside_a_tool_is_not_counted_but_can_be_banned(rules, decided):
    fields = {"command": "git status > status.txt; git push"}
    verdict = curt.Gate(policy(rules), PROJECT).call("1", "mcp__box__run_command", fields)
    assert verdict.action == decided


def test_arguments_of_any_shape_are_judged(recommended):
    chance = random.Random(0)
    names = [
        *("command", "commands", "args", "sql", "query", "path", "source", "destination", "action"),
        *("method", "url", "body", "cwd", "name", "host", "filter", "code", "language", "content"),
    ]
    tools = ["fs__move_file", "kubernetes__delete", "git__run", "graphql__query", "ssh__exec", ""]

    def value(depth=0):
        plain = [None, True, 7, 0.5, "", " ", "'", "delete", "DELETE", "a b\n\0", "~"]
        if depth > 2 or chance.random() < 0.6:
            return chance.choice(plain)
        return chance.choice([[value(depth + 1), value(depth + 1)], fields(depth + 1)])

    def fields(depth=0):
        return {name: value(depth) for name in chance.sample(names, 4)}

    for _ in range(300):
        verdict = curt.Gate(recommended, PROJECT).call(
            "1", f"mcp__{chance.choice(tools)}", fields()
        )
        assert verdict.action in ("allow", "ask")


@pytest.mark.parametrize(
    ("tool", "fields"),
    [
        ("mcp__db__query", {"sql": "insert into t values " + "(1,'a')," * 300_000}),
        ("mcp__box__run_command", {"command": "( " * 100 + "ls" + " )" * 100}),
        ("mcp__fs__read_files", {"paths": [f"a{n}" for n in range(7_000)]}),
    ],
)
def test_arguments_past_a_limit_are_unseen_and_deny_nothing(tool, fields):
    assert curt.Gate("recommended", PROJECT).call("1", tool, fields).action == "allow"
    [call] = Request(tool, fields, Site(PROJECT)).actions
    assert "limit" in call.unseen


def test_the_audit_names_a_tool_and_not_what_stands_for_it(cli):
    tool = "mcp__github__delete_repository"
    call = {"tool_name": tool, "tool_input": {"repo": "shop"}, "tool_use_id": "c1"}
    hook(payload("PreToolUse", **call))
    hook(payload("PostToolUse", **call, tool_response="done"))
    alerts = json.dumps(cli.json("audit", "last"))
    assert tool in alerts and "api:" not in alerts
