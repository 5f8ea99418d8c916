"""A compiled policy: what every front end produces and the gate runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct

from curt.actions.request import Request
from curt.codec import fingerprint
from curt.errors import PolicyError
from curt.events import PolicySource
from curt.policy.net import Net

Names = list[list[str]]  # for each action of a call, the names that one file gives it


class Rule(Struct, frozen=True):
    """A net, with what people need to know about where it came from."""

    net: Net
    at: str
    text: str
    # What to tell an agent that is stopped, by the name under which the net saw its call.
    advice: Mapping[str, str] = {}
    saying: str = ""
    # A success counts from when its call began, and only if the call's success proves it.
    # PetriFlow's nets take any success, and count it from when the result came.
    strict: bool = False

    @property
    def name(self) -> str:
        return self.net.name


class Step(NamedTuple):
    """One thing for one rule to judge. `key` picks a marking, where a rule keeps one per file."""

    rule: int
    label: str
    key: str = ""
    action: int = 0
    needs: frozenset[int] = frozenset()
    unproven: str = ""


class Rulebook(ABC):
    """One policy file: its rules, and its own way of telling them what a call is."""

    def __init__(self, source: PolicySource, rules: Sequence[Rule]) -> None:
        self.source = source
        self.rules = rules

    def warnings(self) -> Iterator[PolicyError]:
        """What is legal, and probably not meant."""
        if not self.rules:
            has_bare_cr = "\r" in self.source.text.replace("\r\n", "")
            hint = "its lines end in CR alone: save it with LF" if has_bare_cr else None
            yield PolicyError(
                "it has no rules, so it allows everything", hint, path=self.source.name
            )

    @abstractmethod
    def names(self, request: Request) -> Names: ...

    @abstractmethod
    def steps(self, request: Request, names: Names) -> list[Step]:
        """What the names mean to this file's rules, which the steps number from 0."""

    def fields_read(self, tool: str) -> Sequence[str]:
        """The input fields whose text can change how a call of `tool` is named."""
        return ()


class Reading(Struct):
    """What a policy makes of one call. It does not depend on what came before."""

    request: Request
    names: list[Names]
    steps: list[Step]


class Policy:
    """One or more files that must all allow a call. Get one from `curt.load_policy`."""

    def __init__(self, books: Sequence[Rulebook]) -> None:
        self.books = books
        self.rules = [rule for book in books for rule in book.rules]
        self.sources = [book.source for book in books]
        self.hash = fingerprint([(source.kind, source.text) for source in self.sources])

    @property
    def nets(self) -> list[Net]:
        return [rule.net for rule in self.rules]

    @property
    def warnings(self) -> list[PolicyError]:
        return [warning for book in self.books for warning in book.warnings()]

    def read(self, request: Request) -> Reading:
        names = [book.names(request) for book in self.books]
        steps: list[Step] = []
        offset = 0
        for book, own in zip(self.books, names, strict=True):
            found = book.steps(request, own)
            steps += [step._replace(rule=step.rule + offset) for step in found] if offset else found
            offset += len(book.rules)
        return Reading(request, names, steps)


def rules_by_tool(rules: Sequence[Rule]) -> dict[str, list[Step]]:
    """For nets that list tools by name: the steps that each name leads to."""
    steps: dict[str, list[Step]] = {}
    for position, rule in enumerate(rules):
        for tool in rule.net.gated:
            steps.setdefault(tool, []).append(Step(position, tool))
    return steps
