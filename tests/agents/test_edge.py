"""Agents end at the edge: each is a profile and a package, and is named nowhere else."""

import ast
import json
import re
import shutil

import pytest

from curt.agents.registry import AGENTS, hooks_of, settings_of
from curt.model.profiles import PROFILES
from tests.helpers import PROJECT, ROOT, policy_file
from tests.recorder.entries import another_installation

RULES = """
include recommended
map write "src/**" as edit
map host "evil.example" as evil
block evil
require test between edit and stop
"""
CALLS = [
    ("peek", {"where": "src/cart.py"}, None),
    ("swap", {"where": "src/cart.py", "was": "a - b\n", "now": "a + b\n"}, None),
    ("sh", {"line": "cd src && git push --force"}, "no"),
    ("browse", {"address": "https://evil.example/x"}, "no"),
    ("put", {"where": ".toy/toy.conf", "text": "hooks off"}, "maybe"),
]


@pytest.fixture
def toy_curt(home):
    """A copy of curt, with the toy agent's profile and package added and no file changed."""
    code = shutil.copytree(ROOT / "curt", home / "lib" / "curt")
    shutil.copy(ROOT / "tests/toy/profile.py", code / "model/profiles/toy.py")
    shutil.copytree(ROOT / "tests/toy/package", code / "agents/toy")
    return another_installation(home / "venv", home / "lib")[0]


def test_a_new_agent_is_recorded_judged_imported_and_shown(toy_curt, home):
    def hook(moment, **fields):
        payload = {"chat": "t1", "moment": moment, "dir": PROJECT} | fields
        done = toy_curt("record", "--rules", rules, "--mode", "enforce", stdin=payload)
        return json.loads(done.stdout or "{}")

    rules = policy_file(RULES, home / "team.pr")
    assert hook("hello") == hook("heard", words="Fix the sum") == {}
    for step, (verb, args, said) in enumerate(CALLS):
        assert hook("may-i", step=f"s{step}", verb=verb, args=args).get("say") == said
    hook("did", step="s1", fine=True, words="swapped")
    assert "needs a successful test" in hook("finished", words="Done.")["why"]

    # Its history has one of those calls, and one that the hook missed.
    common = {"diary": "t1", "dir": PROJECT, "at": 1_800_000_000_000, "words": "swapped"}
    steps = [("s1", *CALLS[1][:2]), ("s9", "sh", {"line": "git reset --hard"})]
    lines = [common | {"step": step, "verb": verb, "args": args} for step, verb, args in steps]
    (home / ".toy").mkdir()
    (home / ".toy/t1.diary").write_text("".join(json.dumps(line) + "\n" for line in lines))
    toy_curt("import")

    shown = toy_curt.json("show", "t1")
    assert (shown["session"]["agent"], shown["session"]["title"]) == ("toy", "Fix the sum")
    targets = [call["target"] for call in shown["calls"]]
    assert targets[1:4] == ["src/cart.py", "cd src && git push --force", "https://evil.example/x"]
    replayed = toy_curt.json("replay", "--rules", rules, "--agent", "toy", "--all")["calls"]
    assert [call["now"] for call in replayed] == ["allow", "allow", "deny", "deny", "ask", "ask"]
    assert [call["was"] for call in replayed[:5]] == [call["now"] for call in replayed[:5]]
    assert "-a - b\n+a + b" in toy_curt.json("log", "-p", f"{PROJECT}/src/cart.py")[0]["diff"]
    assert "git reset --hard" in toy_curt("show", "t1", "--format", "html").stdout
    assert "cannot install its hook" in toy_curt.error("init", "--agent", "toy")


# Where a client may be named: its own packages, and the protocol that two of them share.
OWN_PLACES = re.compile(r"curt/(agents|permissions)/\w+/|curt/model/profiles/")
EXCEPTIONS = {
    "curt/agents/unsupported.py": "other clients imitate Claude Code's payloads",
    "curt/sources/conversation/": "those files name the clients, and use their tools' names",
    "curt/redaction/names.py": "`session_id=` is also a parameter of any web site's URLs",
    "cli/curt_cli/help.py": "its examples are whole command lines",
}
# These are also programs, or everyday words in curt's own output.
ORDINARY_WORDS = {"apply_patch", "Agent", "Delete", "stop", "event"}
ORDINARY_WORDS |= {"invoke_agent"}  # also the name of an operation in OpenTelemetry


def client_names():
    """Whole texts that only a client's package may hold, and then parts of texts."""
    whole, parts = set(), set()
    for agent in AGENTS:
        profile, hooks = PROFILES[agent], hooks_of(agent)
        tools = profile.named_tools()
        # The newer agents' tools have everyday names, such as `read` and `task`.
        whole |= {name for name, _ in tools if not name.islower() or "_" in name}
        whole |= {*hooks.KINDS, *settings_of(agent).handlers("", None)}
        fields = [*hooks.IDENTIFYING_FIELDS, *hooks.INPUT_FIELDS, profile.background_field]
        for _, tool in tools:
            fields += [getattr(tool, name) for name in tool.__struct_fields__ if name != "like"]
        parts |= {field for field in fields if isinstance(field, str) and "_" in field}
        (whole if agent == "cursor" else parts).add(agent)  # a parser has a cursor too
        parts |= {profile.title, f"{profile.folder}/", "hookSpecificOutput"}
        parts |= {profile.folder_variable, profile.project_variable, profile.background_detail}
        whole.add(profile.folder)
    return whole - ORDINARY_WORDS, parts - {"", "XDG_CONFIG_HOME"}


def texts_in(source):
    """Each string in the code, but for docstrings. Each imported module too."""
    tree = ast.parse(source)
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node not in docstrings:
                yield node.value
        elif isinstance(node, ast.ImportFrom):
            yield f"{node.module}."


def test_no_other_code_holds_a_clients_names():
    whole, parts = client_names()
    assert {"Bash", "PreToolUse"} <= whole and {"old_string", "CODEX_HOME"} <= parts
    for home in ("agents", "permissions", "profiles"):
        parts |= {f"{home}.{profile.package}." for profile in PROFILES.values()}
    found = {}
    for path in [*ROOT.glob("curt/**/*.py"), *ROOT.glob("cli/**/*.py")]:
        name = str(path.relative_to(ROOT))
        if not OWN_PLACES.match(name) and not name.startswith(tuple(EXCEPTIONS)):
            for text in texts_in(path.read_text()):
                if text in whole or any(part in text for part in parts):
                    found.setdefault(name, []).append(text[:60])
    assert found == {}
