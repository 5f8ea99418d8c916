"""A file attached to a prompt counts as read: in the hook, in replay and in the audits."""

import json
from datetime import UTC, datetime

import pytest

import curt
from tests.agents.test_claude import attachment, result, use, user
from tests.helpers import decision, hook, payload, policy_file

RULES = """
map read "**/.env" as secret
map run "curl" as network
block secret
block network after secret
"""
CURL = "curl example.com"


class Client:
    """Plays Claude Code: it sends the hook its payloads, and writes the transcript."""

    def __init__(self, project, session="s1"):
        self.project, self.session = project, session
        self.transcript = project.parent / f"{session}.jsonl"
        self.turn = self.calls = self.lines = 0

    def send(self, event, **fields):
        fields |= {"cwd": str(self.project), "transcript_path": str(self.transcript)}
        sent = payload(event, self.session, prompt_id=f"prompt-{self.turn}", **fields)
        return decision(hook(sent, "team.pr"))

    def write(self, line):
        self.lines += 1
        common = {"sessionId": self.session, "cwd": str(self.project), "uuid": f"u{self.lines}"}
        with self.transcript.open("a") as file:
            print(
                json.dumps(common | {"timestamp": datetime.now(UTC).isoformat()} | line), file=file
            )

    def prompt(self, text, *attached):
        self.turn += 1
        self.send("UserPromptSubmit", prompt=text)
        self.write(user(text, promptId=f"prompt-{self.turn}"))
        for name in attached:
            self.attach(name)

    def attach(self, name):
        content = {"type": "text", "file": {"content": "MODE=dev"}}
        self.write(attachment("file", filename=str(self.project / name), content=content))

    def run(self, command):
        self.calls += 1
        id = f"toolu_of_the_call_{self.calls}"
        self.write(use(id, command=command))
        answer = self.send(
            "PreToolUse", tool_name="Bash", tool_input={"command": command}, tool_use_id=id
        )
        self.write(result(id, "text", is_error=bool(answer), promptId=f"prompt-{self.turn}"))
        return answer


@pytest.fixture
def client(project):
    policy_file(RULES)
    (project / ".env").write_text("MODE=dev")
    return Client(project)


def replayed(cli, session):
    calls = cli.json("replay", session, "--rules", "team.pr", "--all")["calls"]
    return [(call["tool"], call["now"]) for call in calls]


def test_the_hook_replay_and_the_audit_agree(cli, client):
    client.prompt("Fetch it")
    assert client.run(CURL) is None
    client.prompt("Why does @.env fail?", ".env")
    assert client.run(CURL) == "deny"
    expected = [("Bash", "allow"), ("Read", "allow"), ("Bash", "deny")]
    assert replayed(cli, "s1") == replayed(cli, client.transcript) == expected
    assert ".env" in cli("audit").stdout
    cli("import", client.transcript)
    assert replayed(cli, "s1") == expected
    assert curt.read("s1").calls[1].output == "MODE=dev"


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        *((text, "deny") for text in ("@.env", "see @.env.", "a\n@./.env, b", '@".env"')),
        *((text, "deny") for text in ("@.env#L1-2", "@src/../.env", "@link", "/fix @.env")),
        *((text, None) for text in (".env", "me@.env", "`@.env`", "@other/.env", "@.env:3")),
        ("<task-notification> @.env </task-notification>", None),
    ],
)
def test_without_a_transcript_the_prompt_tells(client, project, prompt, answer):
    (project / "link").symlink_to(".env")
    client.send("UserPromptSubmit", prompt=prompt)
    assert client.run(CURL) == answer


def test_the_transcript_supplies_a_file_that_a_slash_command_names(cli, client):
    client.prompt("/deploy", ".env")
    assert [client.run(CURL), client.run(CURL)] == ["deny", "deny"]
    cli("import", client.transcript)
    assert [call.tool for call in curt.read("s1").calls] == ["Read", "Bash", "Bash"]


def test_a_file_that_the_client_left_out_was_not_read(cli, client):
    client.prompt("See @.env")
    assert client.run(CURL) is None
    assert replayed(cli, "s1")[1] == ("Bash", "allow")
    client.prompt("Try @.env again", ".env")
    cli("import", client.transcript)
    assert [c.outcome for c in curt.read("s1").calls if c.tool == "Read"] == ["refused", "ok"]


def test_a_file_that_a_compaction_restores_is_no_new_read(client):
    client.prompt("Go on")
    client.write({"type": "system", "subtype": "compact_boundary"})
    client.attach(".env")
    assert client.run(CURL) is None


def test_two_hooks_record_one_prompt_and_one_read(client):
    for event in ("UserPromptSubmit", "UserPromptSubmit", "Stop", "Stop"):
        client.send(event, prompt="See @.env")
    session = curt.read("s1")
    assert (len(session.messages), [call.outcome for call in session.calls]) == (1, ["ok"])


def test_an_import_adds_the_contents_and_an_attachment_that_no_hook_saw(cli, client):
    earlier = {"timestamp": "2026-01-01T10:00:00Z"}
    client.write(user("See @.env") | earlier)
    client.write(attachment("file", filename=str(client.project / ".env")) | earlier)
    client.prompt("See @.env again", ".env")
    hooked = curt.read("s1").calls[0]
    cli("import", client.transcript)
    first, second = curt.read("s1").calls
    assert (first.id, first.output, second.id) == (hooked.id, "MODE=dev", "attached-u2")


def test_a_fork_inherits_an_attachment_that_the_hook_recorded(cli, client, home):
    client.prompt("See @.env", ".env")
    client.run("ls")
    (home / "fork.jsonl").write_text(client.transcript.read_text().replace('"s1"', '"fork"'))
    cli("import", client.transcript)
    cli("import", home / "fork.jsonl")
    assert [call.event.inherited for call in curt.read("fork").calls] == [True, True]
