"""OpenCode's plugin, loaded by Node as the client would load it, and the hook behind it."""

import json
import shutil
import subprocess

import pytest

import curt
from tests.helpers import PROJECT, everything_in, hook, noise, policy_file

NODE = shutil.which("node")
PLUGIN = ".opencode/plugins/curt.js"
# Announces one command to version 1's hook, and prints what became of it.
CLIENT = """
const source = encodeURIComponent(process.argv[1])
const { default: plugin } = await import(`data:text/javascript,${source}`)
const client = { session: { get: async () => ({ data: {} }) }, tui: { showToast() {} } }
const hooks = await plugin.server({ client, directory: process.cwd() })
const call = { sessionID: "ses_1", callID: "call_1", tool: "bash" }
await hooks["tool.execute.before"](call, { args: { command: "ls" } }).then(
  () => console.log("ran"), (error) => console.log(error.message))
"""


@pytest.mark.skipif(not NODE, reason="Node is not installed")
@pytest.mark.parametrize("mode", ["shadow", "enforce"])
@pytest.mark.parametrize("failure", [None, "exit 1", "kill -9 $$", "echo not JSON; exit 0"])
def test_a_failure_of_curt_blocks_only_in_enforce_mode(cli, home, project, mode, failure):
    cli("init", "--agent", "opencode", "--rules", policy_file("block WebFetch"), "--mode", mode)
    [script] = home.rglob("hook.sh")
    script.write_text(failure or "")  # with no script, curt is missing
    command = [NODE, "--input-type=module", "-e", CLIENT, (project / PLUGIN).read_text()]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.startswith("curt could not judge this call" if mode == "enforce" else "ran")


def announce(tool, args, rules, version=1, id="call_1@1"):
    fields = {"opencodeEvent": "tool.execute.before", "sessionID": "ses_1", "directory": PROJECT}
    fields |= {"version": version, "callID": id, "tool": tool, "args": args}
    return json.loads(hook(fields, policy_file(rules), agent="opencode").stdout or "{}")


PATCH = "*** Begin Patch\n*** Add File: prices.csv\n+1\n*** End Patch"


@pytest.mark.parametrize(
    "version, tool, args",
    [
        (1, "write", {"filePath": "prices.csv", "content": ""}),
        (2, "write", {"path": "prices.csv", "content": ""}),
        (1, "edit", {"filePath": "prices.csv", "path": "a", "oldString": "1", "newString": "2"}),
        (2, "edit", {"path": "prices.csv", "filePath": "a", "oldString": "1", "newString": "2"}),
        (1, "apply_patch", {"patchText": PATCH}),
        (2, "patch", {"patchText": PATCH}),
        (1, "bash", {"command": "echo 1 > ../prices.csv", "workdir": "shop"}),
        (2, "shell", {"command": "echo 1 > prices.csv"}),
    ],
)
def test_every_way_of_writing_a_file_is_judged(version, tool, args):
    assert "deny" in announce(tool, args, 'map write "./prices.csv" as p\nblock p', version)
    assert announce(tool, args, 'map write "./other.csv" as p\nblock p', version, id="c2") == {}


@pytest.mark.parametrize("version, tool", [(1, "bash"), (2, "shell")])
def test_a_question_is_a_denial_that_offers_an_exception(version, tool):
    rules = 'map run "git push" as push\nrequire human-approval before push'
    assert "curt allow" in announce(tool, {"command": "git push"}, rules, version)["deny"]


def test_a_search_shows_the_text_that_it_finds():
    announce("grep", {"pattern": "KEY"}, "block WebFetch")
    assert curt.read("ses_1").calls[0].decoded.shows_text


@pytest.mark.parametrize("version, field", [(1, "filePath"), (2, "path")])
def test_a_rule_can_name_the_usual_tool_and_field(version, field):
    rules = "map Read.file_path /prices/ as p\nblock p"
    assert "deny" in announce("read", {field: "prices.csv"}, rules, version)


def test_an_attached_secret_counts_as_read_and_is_stored_once():
    parts = [{"type": "text", "text": "See."}, {"url": f"file://{PROJECT}/%2Eenv?start=1"}]
    prompt = {"opencodeEvent": "chat.message", "sessionID": "ses_1", "directory": PROJECT}
    for _ in ("the user's plugin", "the project's"):
        hook(prompt | {"messageID": "msg_1", "parts": parts}, mode="shadow", agent="opencode")
    rules = 'map read ".env" as secret\nblock WebFetch after secret'
    assert "deny" in announce("webfetch", {"url": "https://example.com"}, rules)
    session = curt.read("ses_1")
    assert (len(session.messages), len(session.calls)) == (1, 2)


def test_a_rewrite_keeps_the_other_arguments():
    rules = 'rewrite Bash.command /^npm/ to "pnpm"'
    reply = announce("shell", {"command": "npm test", "workdir": "web"}, rules, version=2)
    assert reply["args"] == {"command": "pnpm test", "workdir": "web"}


def test_a_secret_in_part_of_a_file_is_redacted(store):
    secret = noise(24)
    state = {"status": "completed", "output": f"<content>\n7: DB_PASSWORD={secret}\n</content>"}
    fields = {"opencodeEvent": "tool.execute.after", "sessionID": "ses_1", "directory": PROJECT}
    fields |= {"callID": "c1", "tool": "read", "args": {"filePath": ".env"}, "state": state}
    hook(fields, mode="shadow", agent="opencode")
    stored = everything_in(store.root)
    assert "DB_PASSWORD" in stored and secret not in stored


def test_an_mcp_tool_has_the_name_that_rules_use():
    assert "deny" in announce("stock_remove_all", {}, "block mcp__stock__remove_all")
    assert curt.read("ses_1").agent == "opencode"


@pytest.mark.parametrize(
    "command",
    [
        f"rm {PLUGIN}",
        f"echo > {PLUGIN}",
        "rm -r .opencode",
        "rm ~/.config/opencode/plugins/curt.js",
    ],
)
def test_the_plugin_is_protected(command):
    assert "change curt's hook" in announce("bash", {"command": command}, "block WebFetch")["deny"]


def test_init_doctor_and_remove(cli, project):
    cli(
        "init", "--agent", "opencode", "--rules", policy_file("block WebFetch"), "--mode", "enforce"
    )
    assert str(project.parent) not in (project / PLUGIN).read_text()  # it can be committed
    assert "opencode" in cli("doctor").stdout
    cli("init", "--agent", "opencode", "--remove")
    assert not (project / PLUGIN).exists()
