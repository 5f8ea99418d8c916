"""A compiled policy: what every front end produces and the gate runs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.request import Request
from curt.errors import LimitError, PolicyError
from curt.model.events import PolicySource
from curt.model.site import Site
from curt.policy.guards.base import Guard
from curt.policy.nets.net import Net
from curt.redaction.secrets import is_redacted
from curt.support import regexes
from curt.support.codec import Json, fingerprint, to_json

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
    guard: Guard | None = None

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
    advice: str = ""  # what a guard has to say


class Doubt(NamedTuple):
    """The names that a call would have, if what could not be seen were a `name`."""

    name: str
    names: Names
    why: str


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

    @abstractmethod
    def vocabulary(self) -> Iterator[tuple[str, list[Step]]]:
        """Each name that the rules use, with the steps of a call that has it. A name may recur."""

    def rewrite(self, request: Request) -> Json | None:
        """The call's new input, if this file changes it."""
        return None

    def doubts(self, request: Request, names: Names) -> Iterator[Doubt]:
        """Other names that the call may really have had."""
        return iter(())


class Reading(Struct):
    """What a policy makes of one call. It does not depend on what came before."""

    request: Request  # after any rewrite
    names: list[Names]
    steps: list[Step]
    rewritten: Json | None = None
    raw: Request | None = None  # the live call, where `request` is redacted
    has_true_names: bool = False  # they were recorded before redaction
    failure: str | None = None  # the limit that kept it from being read


class Policy:
    """One or more files that must all allow a call. Get one from `curt.load_policy`."""

    def __init__(self, books: Sequence[Rulebook]) -> None:
        self.books = books
        self.rules = [rule for book in books for rule in book.rules]
        self.sources = [book.source for book in books]
        self.hash = fingerprint([(source.kind, source.text) for source in self.sources])

    def __reduce__(self) -> tuple[object, ...]:
        """A worker is sent the policy's text, and compiles it once."""
        from curt.policy.load import compile_sources

        return compile_sources, (tuple(self.sources),)

    def placed_at(self, site: Site) -> Site:
        """The site, knowing this policy's own files."""
        files = [source.name for source in self.sources if "." in source.name]
        return replace(site, own_files=(*site.own_files, *files))

    @property
    def nets(self) -> list[Net]:
        return [rule.net for rule in self.rules]

    @property
    def warnings(self) -> list[PolicyError]:
        return [warning for book in self.books for warning in book.warnings()]

    def read(self, request: Request, recorded: list[Names] | None = None) -> Reading:
        """`recorded` are the names that the call was given live, before it was redacted."""
        try:
            return regexes.sharing_one_limit(self._read, request, recorded)
        except LimitError as error:
            return Reading(request, [], [], failure=error.message)

    def _read(self, request: Request, recorded: list[Names] | None) -> Reading:
        rewritten = None
        for book in self.books:
            if (changed := book.rewrite(request)) is not None:
                rewritten, request = changed, replace(request, input=changed)
        names = [book.names(request) for book in self.books]
        fits = recorded is not None and [*map(len, recorded)] == [*map(len, names)]
        if recorded and fits and recorded != names and is_redacted(to_json(request.input)):
            names = recorded
        return Reading(request, names, self._steps(request, names), rewritten, None, fits)

    def alternatives(self, reading: Reading) -> Iterator[tuple[object, Reading, str]]:
        """Other readings that may be the true one, each under a key that like guesses share."""
        for position, book in enumerate(() if reading.failure else self.books):
            for doubt in book.doubts(reading.request, reading.names[position]):
                if reading.has_true_names and "redacted" in doubt.why:
                    continue
                names = [*reading.names[:position], doubt.names, *reading.names[position + 1 :]]
                steps = self._steps(reading.request, names)
                if steps != reading.steps:
                    yield (position, doubt.name), replace(reading, steps=steps), doubt.why

    def _steps(self, request: Request, names: list[Names]) -> list[Step]:
        steps: list[Step] = []
        offset = 0
        for book, own in zip(self.books, names, strict=True):
            found = book.steps(request, own)
            steps += [step._replace(rule=step.rule + offset) for step in found] if offset else found
            offset += len(book.rules)
        return steps


def doubt_about_field(request: Request, field: str) -> str | None:
    if request.input is None:
        return "its input was not recorded"
    return (
        f"a secret was redacted from its {field}"
        if is_redacted(request.field(field) or "")
        else None
    )


def rules_by_tool(rules: Sequence[Rule]) -> dict[str, list[Step]]:
    """For nets that list tools by name: the steps that each name leads to."""
    steps: dict[str, list[Step]] = {}
    for position, rule in enumerate(rules):
        for tool in rule.net.gated:
            steps.setdefault(tool, []).append(Step(position, tool))
    return steps
