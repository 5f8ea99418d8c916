"""Asks what a call's steps would destroy, and marks its actions with the answer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from curt.actions.action import UNKNOWN_LOSS, Action, AtRisk, Trait
from curt.actions.loss import steps
from curt.actions.loss.file_steps import FileSteps
from curt.actions.loss.rebuildable import is_rebuildable
from curt.actions.loss.steps import Step
from curt.actions.traits import traits_of
from curt.model.observations import LOSSES, NOT_RECORDED, VERSIONS, Observer
from curt.model.site import Site


class Finding(Struct, omit_defaults=True):
    """What the disk showed about one step. It is stored with the call."""

    step: str  # as `label_of` gives it
    trait: Trait | None = None
    names: tuple[str, ...] = ()
    total: int = 0
    unseen: str = ""


class Question(Struct):
    steps: list[Step]  # all of the call's, since earlier ones change what later ones find
    asked: set[int]  # the indexes of those that need an answer


def label_of(step: Step) -> str:
    return f"{type(step).__name__.lower()} {step.path}"


def with_losses(actions: list[Action], site: Site, observer: Observer) -> list[Action]:
    """The actions, with the traits that the disk gives them. The originals are left as they are."""
    found = list(FileSteps(actions))
    if any(isinstance(step, steps.Write | steps.Transfer) for step in found):
        observer.ask(VERSIONS, "", about=found)  # for later calls to tell whose work a file is
    asked = [n for n, step in enumerate(found) if _matters(step, actions[step.position], site)]
    if not asked:
        return actions
    answer = observer.ask(LOSSES, "", about=Question(found, set(asked)))
    findings = dict(_numbered(answer.value))
    marked, seen = list(actions), Counter[str]()
    for step in (found[n] for n in asked):
        label = label_of(step)
        missing = Finding(label, unseen=answer.unseen or NOT_RECORDED)
        finding = findings.get((label, seen[label]), missing)
        seen[label] += 1
        marked[step.position] = _marked(marked[step.position], step, finding, site)
    return marked


def _matters(step: Step, action: Action, site: Site) -> bool:
    if isinstance(step, steps.Add):
        return step.untracked
    if not steps.destroys(step) or step.path.startswith(("/dev/", "/proc/", "/sys/")):
        return False
    return Trait.TEMPORARY not in traits_of(action, site)


def _numbered(stored: object) -> Iterator[tuple[tuple[str, int], Finding]]:
    """Each finding, by its label and the count of those with that label before it."""
    seen = Counter[str]()
    with suppress(msgspec.ValidationError):
        for finding in msgspec.convert(stored, Sequence[Finding]):
            yield (finding.step, seen[finding.step]), finding
            seen[finding.step] += 1


def _marked(action: Action, step: Step, finding: Finding, site: Site) -> Action:
    if finding.trait:
        at_risk = AtRisk(finding.names, finding.total) if finding.names else None
        return replace(action, traits=action.traits | {finding.trait}, at_risk=at_risk)
    if finding.unseen and not action.unseen and _could_be_lost(step, site):
        return replace(action, unseen=f"{UNKNOWN_LOSS}: {finding.unseen}")
    return action


def _could_be_lost(step: Step, site: Site) -> bool:
    if isinstance(step, steps.Add | steps.Harmless):
        return False
    if isinstance(step, steps.Discard) and step.may_be_branch:
        return False
    names = site.shorten(step.path).split("/")
    return isinstance(step, steps.GitStep) or not any(map(is_rebuildable, names))
