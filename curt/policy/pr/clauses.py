"""The clauses that narrow or soften a rule: `on branch`, `in subagent` and `else`."""

from curt.errors import did_you_mean
from curt.policy.pr.pieces import read_quoted_list
from curt.policy.pr.syntax import Limit, Require, RuleStatement
from curt.policy.tokens import Line

_BRANCH = 'write `on branch "main", "release/*"`'
_SUBAGENT = "write `in subagent`"
_ELSE = "write `else ask` or `else warn`"


def read_clauses(rule: RuleStatement) -> None:
    """Read whichever of them come next, in any order."""
    line = rule.line
    while (keyword := line.peek()).text in _READERS:
        field, read = _READERS[keyword.text]
        if getattr(rule, field):
            hint = "list several branches with commas" if keyword.text == "on" else None
            raise line.error(keyword, f"this rule has an `{keyword.text}` already", hint)
        if keyword.text == "else" and not isinstance(rule, Require | Limit):
            hint = "write `warn A` or `require human-approval before A`"
            raise line.error(keyword, "only `require` and `limit` take an `else`", hint)
        line.accept(keyword.text)
        setattr(rule, field, read(line))


def _branches(line: Line) -> tuple[str, ...]:
    line.expect("branch", _BRANCH)
    globs = read_quoted_list(line, "a branch", _BRANCH)
    if empty := next((glob for glob in globs if not glob.text), None):
        raise line.error(empty, "this branch is empty", _BRANCH)
    return tuple(glob.text for glob in globs)


def _subagent(line: Line) -> bool:
    line.expect("subagent", _SUBAGENT)
    return True


def _otherwise(line: Line) -> str:
    word = line.take("`ask` or `warn`", _ELSE)
    if word.text not in ("ask", "warn"):
        hint = did_you_mean(word.text, ["ask", "warn"]) or f"{_ELSE}; with neither, it denies"
        raise line.error(word, f"expected `ask` or `warn`, not `{word.text}`", hint)
    return word.text


_READERS = {
    "on": ("branches", _branches),
    "in": ("in_subagent", _subagent),
    "else": ("otherwise", _otherwise),
}
