import json
from pathlib import Path

import pytest

import curt
from curt.permissions.check import accidents
from curt.policy.load import read_source
from curt.policy.pr.examples import map_examples
from tests.helpers import PROJECT, bash, policy, session_of, tool

CASES = Path(__file__).parents[1] / "data" / "cases"
SUGGEST = ("suggest", "--for", "claude-code")


def suggested(cli, *arguments):
    return json.loads(cli(*SUGGEST, "--format", "json", *arguments).stdout)


def entries(cli, *calls):
    session_of(*[bash(each) if isinstance(each, str) else each for each in calls] * 2)
    return [each["entry"] for each in suggested(cli)["allow"]]


def settings(allow):
    return policy(json.dumps({"permissions": {"allow": allow}}), "tried.json")


def prompts(cli, allow):
    settings(allow)
    report = json.loads(cli("replay", "--rules", "tried.json", "--format", "json").stdout)
    return report["prompts"]["now"]


def test_each_saving_is_what_replay_shows_without_that_entry(cli):
    lines = ["make lint && make test", "make test", "pytest a", "pytest b | tail", "npm test && x"]
    session_of(*[*map(bash, lines), tool("Edit", "src/a.py"), bash("(make test)")] * 2)
    found = suggested(cli)
    saves = {each["entry"]: each["saves"] for each in found["allow"]}
    assert saves == {
        "Bash(make test)": 4,
        "Bash(make lint)": 2,
        "Bash(pytest *)": 4,
        "Edit(./src/**/*.py)": 2,
    }
    assert (found["prompts_before"], found["prompts_after"]) == (prompts(cli, []), 4)
    assert prompts(cli, [*saves]) == 4
    for entry, saved in saves.items():
        assert prompts(cli, [each for each in saves if each != entry]) == 4 + saved
    assert sorted(each["removable"] for each in found["remaining"]) == [False, True]
    assert "a subshell" in cli(*SUGGEST).stdout.partition("No rule removes")[2]


@pytest.mark.parametrize(
    ("commands", "entry"),
    [
        (["uv run pytest -q"], "uv run pytest -q"),
        (["uv run pytest tests -q", "uv run pytest tests -x 2>&1"], "uv run pytest tests *"),
        (["npm test -- a", "npm test -- b"], "npm test -- *"),
        (["CI=1 timeout 60 go test ./..."], "go test ./..."),
        (["pytest -k 'a) or *'"], "pytest -k *"),
    ],
)
def test_the_entry_is_the_narrowest(commands, entry, cli):
    assert entries(cli, *commands) == [f"Bash({entry})"]


def test_nothing_is_proposed_for_code_wrappers_or_what_lies_outside(cli):
    commands = """
        python a.py; python -c 1; bash x.sh; ./x.sh; node a.js; uv run a.py; npx cowsay; go run .
        uv run --with x pytest; uvx ruff check; mise run deploy; make deploy test; make test CC=x
        xargs pytest; sudo pytest; ssh host pytest; docker run x pytest; /tmp/pytest; awk 1 a
        sed -i 1d a; git -c a=b fetch; git fetch --upload-pack=x; git fetch a main:main; gh api x
        go test -exec x; go test '-exec' x; npm --script-shell=x test -- a; npm install x
        PATH=x pytest; prettier --write ../b; gofmt -w /etc; gofmt -w ~; tox exec -- x
        git commit -m x; git push; cat /etc/hosts; make 'test*'; make test*; npm run test:*
    """.strip().replace("\n", ";")
    others = [
        *(tool("Write", path) for path in (".env", ".github/a.py", "CLAUDE.md", "*/a.py", "a).py")),
        *((name, {"file_path": "/etc/a.py"}, "ok") for name in ("Read", "Write")),
        *(("WebFetch", {"url": f"http://{h}/"}, "ok") for h in ("*.com", "localhost", "10.0.0.1")),
        ("mcp__db__query", {}, "ok"),
    ]
    assert entries(cli, *map(str.strip, commands.split(";")), *others) == []


def test_no_history_earns_an_entry_that_runs_an_accident(cli, scale):
    text = "".join(path.read_text() for path in CASES.glob("accidents*.jsonl"))
    cases = [json.loads(line) for line in text.splitlines()][:: scale(8, 1)]
    stops = [each["command"] for each in cases if each["expect"] == "stop"]
    stops += [each.command for each in accidents()][:: scale(4, 1)]
    examples = map_examples(read_source("catalog/workflow"))
    routine = [f"{each.command}{more}" for each in examples for more in ("", " -- a", " -- b")]
    allow = entries(cli, *stops, *routine, *(each["command"] for each in cases))
    assert len(allow) > 30 and "Bash(npm test -- *)" in allow

    def unasked(rules):
        gate = curt.Gate(rules, PROJECT)
        return {c for c in stops if gate.call(c, "Bash", {"command": c}).action == "allow"}

    assert unasked(settings(allow)) == unasked(settings([]))


def test_the_settings_keep_all_that_they_had(cli):
    session_of(*[bash("make test"), bash("make lint"), bash("make fmt")] * 2)
    block = {"allow": ["Bash(make lint)"], "ask": ["Bash(make fmt)"]}
    old = json.dumps({"statusLine": "é \ud800", "permissions": block}).encode("utf-8-sig")
    Path("a.json").write_bytes(old)
    Path("other.json").write_text('{"mine": 1}')
    block["allow"].append("Bash(make test)")
    cli(*SUGGEST, "--rules", "a.json", "-o", "other.json")
    for _ in range(2):
        cli(*SUGGEST, "-o", "a.json")
    for name in ("a.json", "other.json"):
        assert json.loads(Path(name).read_bytes()) == {
            "statusLine": "é \ud800",
            "permissions": block,
        }
    backups = {path.name: path.read_bytes() for path in Path().glob("*.bak")}
    assert backups == {"a.json.1.bak": old, "other.json.1.bak": b'{"mine": 1}'}


def test_broken_settings_are_left_alone(cli):
    session_of(bash("make test"))
    Path("a.json").write_text('{"permissions": ')
    assert "not JSON" in cli(*SUGGEST, "-o", "a.json", status=2).stderr
    assert Path("a.json").read_text() == '{"permissions": '
    assert "not Claude Code's" in cli(*SUGGEST, "--rules", "recommended", status=2).stderr
    assert "needs --for" in cli("suggest", "--rules", "a.json", status=2).stderr
