"""What a `map` can ask of an action."""

import subprocess

import pytest

import curt
from tests.helpers import PROJECT, decision, hook, payload, policy, policy_file


def is_named(maps, fields, tool="Bash", project=PROJECT):
    fields = {"command": fields} if isinstance(fields, str) else fields
    gate = curt.Gate(policy(f"{maps}\nblock x"), project, "/home/dev")
    return gate.call("1", tool, fields).rule == "block-x"


@pytest.mark.parametrize(
    ("maps", "yes", "no"),
    [
        ('map run "a", "b -f" as x', "b -f", "b"),
        ('map run "git tag" except "git tag -l", "git tag -n" as x', "git tag v1", "git tag -n"),
        ('map a except b as x\nmap c as b\nmap run "a" as a\nmap run "* -n" as c', "a", "a -n"),
        ('map run "a" except b as x\nmap run "* -n" as b', "a", "a -n"),
        ('map run "a" matching /\\bPROD\\b/i as x', "ENV=prod a", "ENV=product a"),
        ('map run "sudo" as root\nmap delete by root as x', "sudo nice rm a", "sudo ls; rm a"),
        ('map run "a" as a\nmap run "b" from a as x', "a | sort | b", "a; b"),
        ('map run "psql" sql /^drop/i as x', "psql -c 'select 1; DROP view v'", "psql -c '--drop'"),
        ("map write with overwrite as x", "echo > a", "echo >> a"),
        ("map read with shown as x", "cat a | head", "cat a > b"),
        ("map delete with outside except temporary as x", "rm ../a", "rm a /tmp/a"),
        ('map remote delete "/srv/**" as x', "ssh web rm /srv/a", "rm /srv/a"),
        ('map delete "/srv/**" as x', "rm /srv/a", "ssh web rm /srv/a"),
        ('map write "src/**" as x', 'touch "src/$name"', 'touch "$name"'),
        ('map read "**/.env" as x', 'cat "$folder/.env"', 'cat "$folder/$name"'),
    ],
)
def test_a_map(maps, yes, no):
    assert (is_named(maps, yes), is_named(maps, no)) == (True, False)


def test_a_project_in_a_temporary_folder_is_not_temporary():
    maps = "map delete with temporary as x"
    found = [is_named(maps, f"rm -r {path}", project="/tmp/w/shop") for path in (".", "..", "../b")]
    assert found == [False, False, True]


def test_no_rule_sees_a_trait_or_a_remote_file():
    gate = curt.Gate(policy("block * except Bash, shell, read\nblock sho*n"), PROJECT)
    assert gate.call("1", "Bash", {"command": "cat a; ssh web rm b"}).action == "allow"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("map a as b\nmap b as a", "defined by each other"),
        ('map run "a" except x as x', "defined by each other"),
        ("map a* as b", "not globs"),
        ('map run "a" matching prod as b', "expected a /regex/"),
        ('map run "a" matching /(/ as b', "bad regex"),
        ('map remote run "a" as b', "expected `read`"),
        ("map run \"a\" except 'b' as c", "double quotes"),
    ],
)
def test_mistakes(text, words):
    with pytest.raises(curt.PolicyError, match=words):
        policy(text)


def test_a_misspelt_name_in_a_map_is_a_warning():
    [warning] = policy("map delete with outsde as x\nblock x").warnings
    assert warning.hint == "did you mean `outside`?"


@pytest.mark.parametrize(
    ("glob", "expected"),
    [(".env", True), ("**/.env", True), ("*.py,{a,.env}", True), ("*.py", False), ("!.env", False)],
)
@pytest.mark.parametrize("rule", ["**/.env", ".env"])
def test_grep_reads_what_its_glob_picks(rule, glob, expected):
    assert is_named(f'map read "{rule}" as x', {"pattern": "A", "glob": glob}, "Grep") is expected


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("*.py", "a.py", True),
        ("*.py", "a.pyc", False),
        ("*.p[xy]", "a.py", True),
        ("*.p?", "a.py", True),
        ("[ab]\\*", "a*", True),
        ("[ab]\\*", "ab", False),
    ],
)
def test_the_end_of_a_glob(glob, path, expected):
    assert is_named(f'map read "{glob}" as x', {"file_path": path}, "Read") is expected


@pytest.mark.parametrize("place", [".claude/worktrees/tidy", "../elsewhere"])
def test_relative_globs_hold_in_each_worktree(project, place):
    git = ["git", "-c", "user.name=dev", "-c", "user.email=dev@example.com"]
    for words in (["init"], ["commit", "--allow-empty", "-m", "a"], ["worktree", "add", place]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    rules = policy_file('map write "db/**" except "db/notes/**" as x\nblock x')
    commands = ["ls", f"rm {place}/db/a", f"rm {place}/db/notes/a", f"rm {place}-2/x/db/a"]
    sent = [
        payload("PreToolUse", tool_name="Bash", tool_input={"command": each}, tool_use_id=each)
        for each in commands
    ]
    said = [decision(hook(each | {"cwd": str(project)}, rules)) for each in sent]
    assert said == [None, "deny", None, None]
    subprocess.run([*git, "worktree", "remove", place], check=True)
    replayed = curt.replay(curt.read("s1"), curt.load_policy(rules), all_calls=True).calls
    assert [each.now for each in replayed] == ["allow", "deny", "allow", "allow"]
