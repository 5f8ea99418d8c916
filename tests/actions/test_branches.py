"""Where two branches of a script meet: what either may have done, and what both have shown."""

import pytest

from curt.actions.action import Trait
from curt.actions.shell.state import State
from tests.actions.test_shell import actions


def deletes(line):
    return {action.path for action in actions(line) if action.op == "delete"}


def last_command(line):
    return [action for action in actions(line) if action.command][-1]


def may_be_empty(line):
    return last_command(line).command.words[-1].may_be_empty


# For each field of the shell's state: a command that sets it, what follows the branches, how the
# result shows, and whether it holds after `any` branch or only after `all` of them.
FIELDS = {
    "variables": ("d=/a", "rm $d", lambda line: "/a" in deletes(line), any),
    "exported": ("export e", "sh -c 'rm $e'", lambda line: "/e" in deletes(line), any),
    "functions": ('f() { rm "$1"; }', "f /a", lambda line: "/a" in deletes(line), any),
    "options": ("set -u", 'rm -r "$d/"', lambda line: not may_be_empty(line), all),
    "not_empty": ('[ -n "$d" ] || exit', 'rm -r "$d/"', lambda line: not may_be_empty(line), all),
    "found": (
        "[ -d b ] || exit",
        "cd b; make",
        lambda line: not last_command(line).if_cd_failed,
        all,
    ),
    "missing": (
        "[ -f b ] && exit",
        "cp a b",
        lambda line: Trait.OVERWRITE not in actions(line)[-1].traits,
        all,
    ),
    "if_cd_failed": ("cd b", "make", lambda line: bool(last_command(line).if_cd_failed), any),
}
BRANCHES = "if x; then {}; else {}; fi"


def test_every_field_of_the_state_has_a_case():
    assert {*FIELDS, "is_reached"} == {*State.__struct_fields__}


@pytest.mark.parametrize("field", FIELDS)
def test_what_holds_after_two_branches(field):
    setter, sequel, holds, combined = FIELDS[field]
    for taken in [(False, False), (True, False), (False, True), (True, True)]:
        bodies = (setter if is_set else "other=1" for is_set in taken)
        line = f"e=/e; {BRANCHES.format(*bodies)}; {sequel}"
        assert holds(line) == combined(taken), line


@pytest.mark.parametrize("bodies", [("d=/a; exit", "d=/b"), ("d=/b", "d=/a; exit")])
def test_a_branch_that_exits_leaves_nothing_behind(bodies):
    assert deletes(f"{BRANCHES.format(*bodies)}; rm $d") == {"/b"}


@pytest.mark.parametrize("bodies", [("rm() { :; }", "y=1"), ("y=1", "rm() { :; }")])
def test_a_function_of_one_branch_does_not_hide_the_program(bodies):
    assert deletes(f"{BRANCHES.format(*bodies)}; rm /a") == {"/a"}


def test_a_variable_comes_from_the_commands_of_both_branches():
    found = actions('if x; then v=$(cat a); else v=$(cat b); fi; echo "$v"')
    assert {action.path for action in found if Trait.SHOWN in action.traits} >= {"/p/a", "/p/b"}
