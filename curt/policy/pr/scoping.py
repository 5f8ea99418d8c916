"""Whether a rule with `on branch` or `in subagent` restricts an action."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from curt.actions.branches import EVERY_BRANCH
from curt.actions.globs import expand_braces
from curt.actions.request import Request
from curt.policy.engine import Tags
from curt.policy.file import Cause, Guess, Uncertainty
from curt.policy.nets.engine import Step
from curt.policy.pr.nets import UNRESTRICTED
from curt.policy.pr.syntax import RuleStatement

# A tag that only replay's guesses carry: the unknown branch is one that a rule names.
_ON_THE_BRANCH = "(on the branch)"


def scoped(step: Step, rule: RuleStatement, request: Request, tags: list[str]) -> Step | None:
    """A step of the rule's target, as the rule's clauses leave it."""
    if rule.branches and _ON_THE_BRANCH not in tags:
        branches = request.branches[step.position]
        if not _any_fits(branches.names, rule.branches):
            if not _any_fits(branches.if_switch_fails, rule.branches):
                return None
            note = "It would be there if the switch before it failed (join the two with `&&`)."
            step = step._replace(note=f"{step.note} {note}".lstrip())
    if rule.in_subagent and not request.subagent:
        return step._replace(label=UNRESTRICTED) if UNRESTRICTED in step.rule.net.gated else None
    return step


def branch_guesses(request: Request, tags: Tags) -> Iterator[Guess]:
    pairs = zip(tags, request.branches, strict=True)
    guessed = [own if branches.is_known else [*own, _ON_THE_BRANCH] for own, branches in pairs]
    if guessed != tags:
        yield Guess(_ON_THE_BRANCH, guessed, Uncertainty(Cause.UNRECORDED, "its branch is unknown"))


def _any_fits(names: tuple[str, ...], globs: tuple[str, ...]) -> bool:
    """Whether any of the branches fits a glob.

    A name can be a glob too, in a push such as `refs/heads/release/*`.
    """
    return any(
        name == EVERY_BRANCH or fnmatchcase(name, glob) or fnmatchcase(glob, name)
        for name in names
        for written in globs
        for glob in expand_braces(written)
    )
