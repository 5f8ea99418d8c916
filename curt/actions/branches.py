"""The git branches that each action of a call is on."""

import re
from collections.abc import Sequence, Set
from itertools import pairwise
from typing import NamedTuple

from curt.actions.action import Action, Command, Word
from curt.model.site import Site

EVERY_BRANCH = "*"  # git allows no branch this name

_MOST_SWITCHES = 100  # after so many that may all have failed, the branch may be any
_CREATING = {
    "checkout": ("-b", "-B", "--orphan"),
    "switch": ("-c", "-C", "--create", "--force-create", "--orphan"),
}
_LOOKS_LIKE_A_PATH = re.compile(r"^[./:]|/$|\*|\.[A-Za-z]+$")
_CURRENT_BRANCH = re.compile(
    r"(\$\(|`)git (branch --show-current|(rev-parse --abbrev-ref|symbolic-ref --short) HEAD)[)`]"
)


class Branches(NamedTuple):
    """The branches that an action is on."""

    names: tuple[str, ...] = ()
    is_known: bool = True  # if not, it may be on any other too
    if_switch_fails: tuple[str, ...] = ()  # where it would be if an earlier `git switch` failed


_UNKNOWN = Branches(is_known=False)


class _Switch(NamedTuple):
    position: int
    to: Branches
    may_fail: bool  # making a new branch hardly ever does


def branches_of(
    actions: Sequence[Action], checked_out: str | None, site: Site, cwd: str
) -> list[Branches]:
    """Each action's branches: those that a push updates, or else the one checked out for it."""
    start = site.resolve(cwd or ".")
    main_checkout = _checkout_holding(start, site) or start
    first = Branches((checked_out,)) if checked_out else _UNKNOWN
    switches = {main_checkout: [_Switch(0, first, may_fail=False)]}  # by checkout
    found = []
    for position, action in enumerate(actions):
        checkout = _checkout_of(action, main_checkout, site)
        earlier = switches.setdefault(checkout, [_Switch(0, _UNKNOWN, may_fail=False)])
        current = _after(earlier, action.needs)
        command = action.command
        if command and (switch := _switch(command, position, earlier)):
            earlier.append(switch)
        found.append(_pushed(command, current) if command and _is_git(command, "push") else current)
    return found


def branch_after(
    actions: Sequence[Action], checked_out: str | None, site: Site, cwd: str
) -> str | None:
    """The branch that a call leaves checked out, if all of it succeeds."""
    later = Action("command", ("shell",), needs=frozenset(range(len(actions))))
    names = branches_of([*actions, later], checked_out, site, cwd)[-1].names
    return names[0] if names else None


def _checkout_holding(path: str, site: Site) -> str | None:
    checkout = site.checkout_of(path)
    return checkout if site.holds(checkout, path) else None


def _checkout_of(action: Action, main_checkout: str, site: Site) -> str:
    """The checkout whose branch an action is on.

    git goes by the folder that it runs in. Any other action outside the known checkouts counts as
    in `main_checkout`, where the call starts.
    """
    is_git = action.command is not None and action.command.program == "git"
    place = action.path or action.folder
    if is_git and (action.host or not place):
        return f"{action.host}:{place}"
    if not place or action.host:
        return main_checkout
    elsewhere = place if is_git and not site.holds(main_checkout, place) else main_checkout
    return _checkout_holding(place, site) or elsewhere


def _after(switches: list[_Switch], succeeded: Set[int]) -> Branches:
    """The branches after these switches, of which those at `succeeded` cannot have failed."""
    last = switches[-1].to
    switches = switches[-_MOST_SWITCHES:]
    if_it_fails: list[str] = []
    for switch, before in pairwise(reversed(switches)):
        if not switch.may_fail or switch.position in succeeded:
            break
        if_it_fails += before.to.names
    if len(if_it_fails) >= _MOST_SWITCHES - 1:
        last = last._replace(is_known=False)
    return last._replace(if_switch_fails=tuple(if_it_fails))


def _is_git(command: Command, *subcommands: str) -> bool:
    if command.program != "git" or not command.operands:
        return False
    return command.operands[0].text in subcommands


def _switch(command: Command, position: int, earlier: list[_Switch]) -> _Switch | None:
    """The switch of branch that a command makes, if any."""
    operands = command.operands[1:]
    if command.program in ("gh", "glab") and [word.text for word in operands[:1]] == ["checkout"]:
        return _Switch(position, _UNKNOWN, may_fail=True)
    if (
        _is_git(command, "branch")
        and command.options & {"-m", "-M", "--move"}
        and len(operands) == 1
    ):
        return _Switch(position, _named(operands[0].text), may_fail=False)
    if not _is_git(command, *_CREATING):
        return None
    verb = command.operands[0].text
    if created := _created_by(command, verb):
        return _Switch(position, _named(created), may_fail=False)
    if command.options & {"-d", "--detach"}:
        return _Switch(position, Branches(), may_fail=True)
    if len(operands) != 1 or (verb == "checkout" and _restores_files(command, operands[0])):
        return None
    name = operands[0].text
    if name in ("-", "@{-1}"):
        previous = earlier[-2].to if len(earlier) > 1 else _UNKNOWN
        return _Switch(position, previous, may_fail=True)
    if command.options & {"-t", "--track"}:
        name = name.partition("/")[2]
    return _Switch(position, _named(name), may_fail=True)


def _created_by(command: Command, verb: str) -> str | None:
    """The branch that a command creates. git's `-C DIR` and `-c SETTING` before the verb do not."""
    words = [word.text for word in command.words]
    from_verb = " ".join(words[words.index(verb) :]) if verb in words else ""
    for setting in sorted(command.options):
        option, _, value = setting.partition("=")
        is_creating = option in _CREATING[verb] and value
        if is_creating and re.search(rf"{re.escape(value)}(\s|$)", from_verb):
            return value
    return None


def _restores_files(command: Command, operand: Word) -> bool:
    if command.words[-1].text == "--":
        return False
    on_files = {"--", "-p", "--patch", "--ours", "--theirs"}
    return bool(command.options & on_files or _LOOKS_LIKE_A_PATH.search(operand.text))


def _named(name: str) -> Branches:
    return _UNKNOWN if re.search(r"[$`{]", name) else Branches((name,))


def _pushed(command: Command, current: Branches) -> Branches:
    if command.options & {"--all", "--branches", "--mirror"}:
        return Branches((EVERY_BRANCH,))
    refspecs = [word.text for word in command.operands[2:]]
    if not refspecs:
        return Branches() if "--tags" in command.options else current
    updated = [
        _updated_by(refspec, current)
        for before, refspec in zip(["", *refspecs], refspecs, strict=False)
        if "tag" not in (before, refspec)
    ]
    return Branches(
        names=tuple(name for target in updated for name in target.names),
        is_known=all(target.is_known for target in updated),
        if_switch_fails=tuple(name for target in updated for name in target.if_switch_fails),
    )


def _updated_by(refspec: str, current: Branches) -> Branches:
    name = refspec.removeprefix("+").rpartition(":")[2].removeprefix("refs/").removeprefix("heads/")
    if name in ("HEAD", "@") or _CURRENT_BRANCH.fullmatch(name):
        return current
    if name.startswith(("tags/", "notes/")):
        return Branches()
    return _named(name or EVERY_BRANCH)  # a bare `:` pushes every branch that both sides have
