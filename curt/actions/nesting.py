"""Actions inside a script, a task or an MCP tool's call, and the way that leads to each."""

from collections.abc import Sequence

from curt.actions.action import Action, Source, Trait
from curt.actions.request import Request
from curt.model.site import Site

_LONGEST_QUOTE = 100
_FILE_VERBS = {"read": "reads", "write": "writes", "delete": "deletes"}


def outer_positions(request: Request, position: int) -> list[int]:
    """The actions that this one is inside, from the nearest command out to the call itself.

    The action's own wrappers, such as `sudo`, are not among them. The list is empty for what a
    shell call spelt out.
    """
    action = inner = request.actions[position]
    outer: list[int] = []
    while inner.by:
        at, inner = inner.by, request.actions[inner.by]
        if outer or _body(inner.source) != _body(action.source):
            outer.append(at)
    is_in_tool = inner.by == 0  # only an MCP tool's call does something itself
    return [*outer, 0] if action.source or is_in_tool else []


def _body(source: Source | None) -> tuple[str, str] | None:
    return (source.path, source.task) if source else None


def spelt_out(actions: Sequence[Action], action: Action) -> Action:
    """The command in the call's own text that led to an action. That may be the action itself."""
    if action.source:
        while action.by is not None:
            action = actions[action.by]
    return action


def place_of(action: Action, site: Site) -> str | None:
    """Where in a file an action is written, as in `Makefile:7 (clean)`."""
    if not (source := action.source):
        return None
    place = f"{site.shorten(source.path)}:{source.line}"
    return f"{place} ({source.task})" if source.task else place


def circumstances(actions: Sequence[Action], action: Action, site: Site) -> str:
    """Sentences on what a call's own text does not show of an action. Empty if there is nothing."""
    target = action.target and f"Its target is {_one_line(action.target)}."
    return " ".join(filter(None, [way_in(actions, action, site), _at_risk(action, site), target]))


def _at_risk(action: Action, site: Site) -> str:
    if not action.at_risk:
        return ""
    names = [_one_line(site.shorten(name)) for name in action.at_risk.names]
    if (more := action.at_risk.total - len(names)) > 0:
        names.append(f"at least {more:,} more")
    listed = " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
    deed = "stage" if Trait.STAGES_SECRET in action.traits else "destroy the only copy of"
    return f"It would {deed} {listed}."


def way_in(actions: Sequence[Action], action: Action, site: Site) -> str:
    """A sentence on how a call comes to do what it did not spell out. Empty if it did."""
    if not (source := action.source):
        return ""
    path = _one_line(site.shorten(source.path))
    where = f"{path}, whose line {source.line}"
    if source.task:
        where = f"the task `{_one_line(source.task)}`, which at line {source.line} of {path}"
    outer = spelt_out(actions, action)
    subject = "This call" if outer.source else f"`{_one_line(str(outer))}`"
    return f"{subject} runs {where} {_deed(action, site)}."


def _deed(action: Action, site: Site) -> str:
    if op := action.op or action.remote_op:
        path = site.shorten(action.path) if action.path else action.text
        return f"{_FILE_VERBS[op]} `{_one_line(path)}`"
    if action.kind == "host":
        return "names a host"
    words = [word.text for word in action.command.words] if action.command else []
    if words[:1] == ["sql:"]:  # it stands for a library's call, and is written nowhere
        return f"runs the SQL `{_one_line(words[-1])}`"
    quoted = " ".join(f'"{word}"' if " " in word else word for word in words)
    return f"runs `{_one_line(quoted or str(action))}`"


def _one_line(text: str) -> str:
    """Untrusted text, made fit to quote: short, and with no control character or backquote."""
    start = " ".join(text[: 4 * _LONGEST_QUOTE].replace("`", "'").split())
    line = "".join(letter if letter.isprintable() else "?" for letter in start)
    if len(line) <= _LONGEST_QUOTE:
        return line
    # The cut falls between words, since redaction would not know half of a secret.
    return f"{line[: _LONGEST_QUOTE - 1].rsplit(' ', 1)[0]}…"
