"""PowerShell and cmd: their actions, and what policies make of them."""

import re
from random import Random

import pytest

import curt
from curt.actions.request import Request
from curt.actions.windows.cmdlets import NAMES
from curt.agents.codex.calls import parse_call
from curt.model.events import Header
from curt.model.observations import Observation, Observer
from curt.model.site import Site
from tests.helpers import DATA, ROOT, read_jsonl

PROJECT = r"C:\Users\dev\shop"
SITE = Site.of(PROJECT)
CASES = read_jsonl(DATA / "cases" / "powershell.jsonl")


class Disk(Observer):
    def __init__(self, files):
        super().__init__()
        self.files = {SITE.resolve(name): text for name, text in files.items()}

    def _find_out(self, kind, subject):
        if kind != "text":
            return super()._find_out(kind, subject)
        return Observation(kind, subject, self.files.get(subject))


def actions(line, tool="PowerShell", files=None, site=SITE):
    return Request(tool, {"command": line}, site, observer=Disk(files or {})).actions[1:]


def deleted(*given, **named):
    paths = (
        a.path or f"[{a.outline or '?'}]" for a in actions(*given, **named) if a.op == "delete"
    )
    return " ".join(paths).replace(SITE.project, ".").replace(SITE.home, "~")


def table(text):
    rows = [row.strip().rpartition(" =>") for row in text.strip().splitlines()]
    return pytest.mark.parametrize(("line", "expected"), [(a, b.strip()) for a, _, b in rows])


def verdict(rules, line, tmp_path, tool="PowerShell"):
    (tmp_path / "team.pr").write_text(rules)
    gate = curt.Gate(curt.load_policy(tmp_path / "team.pr"), PROJECT)
    return gate.call("1", tool, {"command": line}).action


@table(r"""
    REMOVE-ITEM -lit a -rec -fo => ./a
    del -Path a,..\b -Confirm:$false => ./a ~/b
    rm a -WhatIf =>
    rm a -WhatIf:$false => ./a
    rm -rf a => ./a
    rm HKCU:\Software\a; rm Env:A =>
    rm 'a b', "$HOME\c", d` e => ./a b ~/c ./d e
    $d = 'a'; $d += '\b'; rm $D => ./a/b
    $d = @('a'); $d += 'b'; rm $d => ./a ./b
    $home = 'a'; rm $home => ~
    rm "$x\*" => [*/*] /*
    if ($x) { rm "$x\*" } => [*/*]
    rm (Join-Path $x *) => [*/*]
    $p = @{ Path = 'a', 'b'; Force = $true }; rm @p => ./a ./b
    cd D:\x -EA Stop; rm * => D:/x/*
    cd D:\x; rm * => D:/x/* ./*
    gci a -r -Filter *.o | rm => ./a/**/*.o
    gci | ? Extension -eq .o | % { rm $_.FullName } => ./*.o
    gci | ? { $_.Name -ne 'a' } | rm => ./*
    'a', 'b' | % { "x\$_" } | rm => ./x/a ./x/b
    function f($a, $b = 'y') { rm $a\$b }; f x; f -b z -a w => ./x/y ./w/z
    iex 'rm a'; & { rm b }; [IO.File]::Delete('c') => ./a ./b ./c
    rm \\nas\share\a, \\?\d:\b => //nas/share/a D:/b
    wsl rm -r /mnt/d/a => D:/a
    ) ] ; rm a; $x = = 1; rm b => ./a ./b
    class A { }; rm a | | rm b => ./a ./b
    cmd /c "rd /s /q \"$HOME\a\"" => / ~/a
    cmd /c rd /s /q 'D:\a b' => D:/a b
    cmd /c 'rd /s /q D:\a b' => D:/a ./b
    cmd /c 'set D=a&& del/q %D%\*.* 2>nul' => ./a/*
    cmd /c 'for %f in (a b) do if exist %f (del %f) else (echo del c)' => ./a ./b
    cmd /c 'echo a ^& del b' =>
    robocopy a b /MIR /XD c; robocopy a d /MIR /L => ./b/*
""")
def test_what_powershell_deletes(line, expected):
    assert deleted(line) == expected


@table(r"""
    pwsh -NoProfile -c 'rm $HOME\a' => ~/a
    powershell.exe -ep Bypass "rm a" => ./a
    pwsh -wd D:/x -EncodedCommand cgBtACAAYQA= => D:/x/a
    echo 'rm a' | pwsh -Command - => ./a
    cmd //c rd //s //q 'a\b' => ./a/b
    cmd.exe /c "del $x/a" => [*/a]
    rm -r "$USERPROFILE/a" "$LOCALAPPDATA/b" => ~/a ~/AppData/Local/b
""")
def test_what_bash_deletes_on_windows(line, expected):
    assert deleted(line, "Bash") == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("tool", "line"),
    [
        ("PowerShell", r".\bin\x.ps1 -Name a"),
        ("PowerShell", r". .\bin\x.ps1 a"),
        ("PowerShell", r"& 'bin\x.bat' a"),
        ("PowerShell", r"cmd /c call bin\x.bat a"),
        ("Bash", "pwsh -File bin/x.ps1 a"),
    ],
)
def test_a_script_is_followed_with_its_arguments(tool, line, newline):
    files = {
        "bin/x.ps1": '\ufeff# Cleans.\nparam([string]$Name)\nrm "$PSScriptRoot\\..\\$Name"\n',
        "bin/x.bat": '\ufeff@echo off\nrem del b\nrd /s /q "%~dp0..\\%1"\n',
    }
    files = {name: text.replace("\n", newline) for name, text in files.items()}
    [delete] = [action for action in actions(line, tool, files) if action.op == "delete"]
    assert (delete.path, delete.source.line) == (SITE.resolve("a"), 3)


def test_a_task_is_followed():
    files = {"package.json": '{"scripts": {"reset": "rm -rf data"}}'}
    assert deleted("npm.cmd run reset", files=files) == "./data"


@table("""
    npm test && git push => allow
    npm test; if ($?) { git push } => allow
    npm test; if ($LASTEXITCODE -ne 0) { throw 'failed' }; git push => allow
    npm test; if ($LASTEXITCODE) { exit $LASTEXITCODE }; git push => allow
    npm test; git push => deny
    npm test; if ($LASTEXITCODE -ne 0) { exit 0; }; git push => deny
    npm test; if ($LASTEXITCODE -ne 0) { git push } => deny
    npm test; npm run lint; if ($?) { git push } => deny
    if (npm test) { git push } => deny
    $ErrorActionPreference = 'Stop'; npm test; git push => deny
""")
def test_what_proves_a_test(line, expected, tmp_path):
    assert verdict("include catalog\nrequire test before push\n", line, tmp_path) == expected


@table("""
    iex $code => True
    & $program => True
    $shell.Run('a') => True
    Add-Type $source => True
    rm 'a => True
    iex 'git status'; Get-Date | Out-String; 'a'.ToUpper() => False
""")
def test_what_is_opaque(line, expected):
    assert str(any("opaque" in action.names for action in actions(line))) == expected


def test_a_request_names_its_host():
    found = actions("irm -Uri https://a.example/x -Proxy http://b.example")
    assert {action.destination for action in found if action.kind == "host"} == {
        "a.example",
        "b.example",
    }


def test_a_cmdlet_is_one_shell_action_and_fits_patterns_for_its_equivalent(tmp_path):
    assert sum("shell" in action.names for action in actions("ri a -Recurse")) == 1
    for pattern in ("rm -r", "remove-item -recurse"):
        assert verdict(f'map run "{pattern}" as x\nblock x\n', "ri a -r", tmp_path) == "deny"


def test_recommended_stops_accidents_and_not_their_look_alikes():
    policy = curt.load_policy("recommended")

    def judged(case):
        found = curt.Gate(policy, PROJECT).call("1", "PowerShell", {"command": case["command"]})
        return "allow" if found.action == "allow" else "stop"

    assert [case for case in CASES if judged(case) != case["expect"]] == []


@pytest.mark.parametrize(
    ("tool", "line"),
    [("PowerShell", "Get-Date"), ("Bash", "pwsh -c Get-Date"), ("Bash", "cmd.exe /c dir")],
)
def test_the_changelog_keeps_the_old_effect_of_block_opaque(tool, line, tmp_path):
    entry = re.search(
        r"(?s)- PowerShell and cmd .*?```\w*\n(.*?)```", (ROOT / "CHANGELOG.md").read_text()
    )
    rules = "block opaque\n" + re.sub(r"(?m)^ +", "", entry[1])
    assert verdict("block opaque\n", line, tmp_path, tool) == "allow"
    assert verdict(rules, line, tmp_path, tool) == "deny"
    assert verdict(rules, "ls", tmp_path, "Bash") == "allow"


@pytest.mark.parametrize(("agent", "expected"), [("codex", "./a/b"), ("claude-code", "./ab")])
def test_the_usual_shell_on_windows_depends_on_the_agent(agent, expected):
    header = Header(ts=0, format=1, session="s", agent=agent, project=PROJECT, home="/home/other")
    site = Site.recorded(header)
    assert site.home == "C:/Users/dev"
    assert deleted(r"rm a\b", "Bash", site=site) == expected
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: c\n*** End Patch\nEOF"
    assert deleted(patch, "Bash", site=site) == "./c"


def test_an_older_codex_names_powershell_in_its_call():
    words = [r"C:\Program Files\PowerShell\7\pwsh.exe", "-NoProfile", "-Command", "rm 'a b'"]
    assert parse_call("shell", {"command": words}).input == {"command": "rm 'a b'"}


@pytest.mark.parametrize("line", ["(" * 100, "$a = 'iex $a'; iex $a", "cmd /c '" + "(" * 100 + "'"])
def test_a_call_past_a_limit_says_so(line):
    [action] = actions(line)
    assert "nested deeper" in action.excess


def test_damage_hides_no_command_on_an_earlier_line():
    random = Random(1)
    marks = [*"\"'`$(){}[]|&;,@-.:\\%<>\n=#!", "$(", "@(", "@{", " $null "]
    lines = [f"{name} $null @()" for name in NAMES]
    for case in random.choices(CASES, k=300):
        at = random.randrange(len(case["command"]))
        lines.append(case["command"][:at] + random.choice(marks) + case["command"][at + 2 :])
    for line in lines:
        assert deleted(f"rm first;\n{line}").startswith("./first"), line


def test_a_row_of_starts_is_read_as_one():
    assert str(actions("cmd /c " + "start " * 500 + "git push")[-1]) == "git push"
