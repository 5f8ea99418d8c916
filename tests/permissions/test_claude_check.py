import json
from pathlib import Path

import pytest

from tests.helpers import policy_file


def findings(cli, status, **block):
    name = policy_file(json.dumps({"permissions": block}, indent=1), "settings.json")
    return json.loads(cli("check", name, "--format", "json", status=status).stdout)["findings"]


@pytest.mark.parametrize(
    ("answer", "entry", "others", "kind", "words"),
    [
        ("allow", "Write(src/**)", {}, "no-effect", "`Edit(src/**)`"),
        ("allow", "Bash (ls)", {}, "no-effect", "no space"),
        ("allow", "Bsah(ls)", {}, "no-effect", "`Bash`"),
        ("deny", "Read(*.{pem,key})", {}, "no-effect", "braces"),
        ("allow", "Edit(.claude/**)", {}, "no-effect", "protected"),
        ("allow", "Bash(source:*)", {}, "no-effect", "no wildcard"),
        ("allow", "Bash(cd a && make:*)", {}, "no-effect", "several commands"),
        ("allow", "Bash(x y:*)", {"ask": ["Bash(x *)"]}, "no-effect", "always wins"),
        ("deny", "Read(/etc/**)", {}, "surprise", "`Read(//etc/**)`"),
        ("allow", "Bash(npm run test:*)", {}, "surprise", "test:unit"),
        ("allow", "Bash(poetry run *)", {}, "surprise", "any code"),
        ("deny", "Edit", {}, "surprise", "`Write`"),
        ("ask", "Read(.env)", {}, "escape", "cat .env"),
        ("deny", "Bash(x --force:*)", {"allow": ["Bash(x *)"]}, "escape", "x x --force"),
        ("allow", "Bash(git reset *)", {}, "accident", "git reset --hard"),
    ],
)
def test_check_finds(answer, entry, others, kind, words, cli):
    [found] = findings(cli, 1, **{answer: [entry]}, **others)
    assert (found["kind"], found["at"]) == (kind, "settings.json:4")
    assert found["hint"]
    assert words in f"{found['message']} {found['hint']} {found['excerpt']}"


def test_a_misspelt_list_is_found(cli):
    [found] = findings(cli, 1, denied=["Bash(x)"], disableBypassPermissionsMode="disable")
    assert (found["at"], found["hint"]) == ("settings.json:3", "did you mean `deny`?")


def test_sound_settings_have_no_findings(cli):
    Path("tmp").mkdir()
    Path("package.json").write_text('{"scripts": {"test": "jest"}}')
    commands = ["npm run test", "cat", "grep", "uv run pytest", "python a.py", "git diff"]
    allow = [*(f"Bash({each}:*)" for each in commands), "Edit(/tmp/**)", "TeamCreate", "mcp__a"]
    deny = [
        "Bash(rm -rf:*)",
        "Read(./.env)",
        "Bash(git diff --output *)",
        "Bash(git diff * --output*)",
    ]
    assert findings(cli, 0, allow=allow, ask=["Bash(git push:*)"], deny=deny) == []
