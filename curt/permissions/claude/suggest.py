"""`curt suggest --for claude-code`: safe allow entries, each with the prompts that it saves."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.request import Request
from curt.analysis.session import analyse
from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.model.profiles.claude import PROFILE
from curt.model.session import Session
from curt.permissions.claude.calls import rulings_on
from curt.permissions.claude.remedies import ONLY_EXACT, RoutineCommand, entries_for, remedy_for
from curt.permissions.claude.rules import KIND
from curt.permissions.claude.rulings import Ruling, deciding
from curt.permissions.claude.settings import Permissions, parse_entry, pooled
from curt.permissions.load import read_for_review
from curt.permissions.registry import AllowSuggestion, Proposal, Remaining, Saving
from curt.policy.load import names_a_client
from curt.sources.selection import Report, Selection
from curt.support.codec import read_text
from curt.support.workers import Workers

LEAST_SAVED = 2
_TOO_RARE = f"an entry would save fewer than {LEAST_SAVED} prompts, or the call was refused"
_BULKY_FIELDS = ("content", "new_string", "new_source", "old_string", "edits")


class _Prompt(Struct):
    """A recorded call that the client would ask about."""

    request: Request
    was_refused: bool


class _StartingPoint(NamedTuple):
    permissions: Permissions  # which new entries are measured against
    text: str  # of the file that they are added to


class _Obstacle(NamedTuple):
    """Why one part of a call still asks."""

    is_removable: bool
    cause: str
    why: str  # why no entry is proposed for it


def propose(
    names: Sequence[str],
    output: Path | None,
    selection: Selection,
    report: Report,
    workers: Workers,
) -> Proposal:
    start = _starting_point(names, output)
    found = _suggest_entries(start.permissions, selection, report, workers)
    entries = [saving.entry for saving in found.allow]
    runs_project_code = any(entry.startswith("Bash") for entry in entries)
    return Proposal(
        found, _with_entries(start.text, entries), "permissions.allow", runs_project_code
    )


def _starting_point(names: Sequence[str], output: Path | None) -> _StartingPoint:
    """The settings to measure against, and the text to add to.

    That text is the named file's if there is just one. Otherwise it is the output file's, so that
    no entry is copied from one scope to another.
    """
    sources = [_as_settings(source) for name in names for source in read_for_review(name)]
    if len(names) == 1 and not names_a_client(names[0]):
        return _StartingPoint(pooled(sources), sources[0].text)
    if not output or not output.is_file():
        return _StartingPoint(pooled(sources), "")
    existing = _as_settings(PolicySource(str(output), "json", read_text(output)))
    is_pooled = any(os.path.realpath(source.name) == os.path.realpath(output) for source in sources)
    return _StartingPoint(pooled(sources if is_pooled else [*sources, existing]), existing.text)


def _with_entries(text: str, entries: Sequence[str]) -> bytes:
    settings = json.loads(text.strip() or "{}")
    allow = settings.setdefault("permissions", {}).setdefault("allow", [])
    allow += [entry for entry in entries if entry not in allow]
    written = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    return written.encode(errors="backslashreplace")  # which is JSON's escape for half a pair


def _as_settings(source: PolicySource) -> PolicySource:
    """A source taken for settings, even if it has none of the keys that mark them."""
    if source.kind not in ("json", KIND) or '"places"' in source.text:
        raise PolicyError("these are not Claude Code's settings", path=source.name)
    return replace(source, kind=KIND)


def _suggest_entries(
    permissions: Permissions, selection: Selection, report: Report, workers: Workers
) -> AllowSuggestion:
    by_session = list(selection.map("Reading", partial(_prompts_in, permissions), report, workers))
    asked = [prompt for prompts in by_session for prompt in prompts or ()]
    remedies = (
        remedy_for(ruling, prompt.request)
        for prompt in asked
        if not prompt.was_refused
        for ruling in _asking(permissions, prompt.request)
    )
    entries = list(
        entries_for((remedy for remedy in remedies if not isinstance(remedy, str)), LEAST_SAVED)
    )
    requests = [prompt.request for prompt in asked]
    while True:  # dropping one entry can take away the use of another
        savings = _savings(permissions, entries, requests)
        kept = [saving.entry for saving in savings if saving.saves >= LEAST_SAVED]
        if len(kept) == len(entries):
            break
        entries = kept
    remaining = _remaining(_allowing(permissions, entries), requests)
    left_out = by_session.count(None)
    after = sum(cause.prompts for cause in remaining)
    return AllowSuggestion(
        len(by_session) - left_out, left_out, len(asked), after, savings, remaining
    )


def _prompts_in(permissions: Permissions, session: Session) -> list[_Prompt] | None:
    """The calls of a session that would ask, or None if it is another client's session."""
    if session.agent != PROFILE.name:
        return None
    asked = []
    for call in analyse(session).own_calls:
        request = call.request
        if not call.event.rejected and _asking(permissions, request):
            input = {
                key: value
                for key, value in (request.input or {}).items()
                if key not in _BULKY_FIELDS
            }
            # It is kept to the end, so it must not hold on to the whole session's actions.
            small = replace(request, input=input, interpreted=None)
            asked.append(_Prompt(small, call.outcome == "refused"))
    return asked


def _asking(permissions: Permissions, request: Request) -> list[Ruling]:
    """The parts that make a call a prompt, if it is one."""
    rulings = rulings_on(permissions, request)
    is_prompt = deciding(rulings).answer == "ask"
    return [ruling for ruling in rulings if is_prompt and ruling.answer == "ask"]


def _allowing(permissions: Permissions, entries: Sequence[str]) -> Permissions:
    added = (parse_entry(entry, "allow") for entry in entries)
    return replace(permissions, entries=(*permissions.entries, *added))


def _savings(base: Permissions, entries: list[str], requests: Sequence[Request]) -> list[Saving]:
    """What each entry saves, found by judging each call again without it."""
    savings = {entry: Saving(entry) for entry in entries}
    whole = _allowing(base, entries)
    without = cache(lambda entry: _allowing(base, [other for other in entries if other != entry]))
    for request in requests:
        rulings = rulings_on(whole, request)
        if deciding(rulings).answer == "allow":
            used = {ruling.entry.rule.name for ruling in rulings if ruling.entry} & savings.keys()
            needed = [candidate for candidate in used if _asking(without(candidate), request)]
            for entry in needed:
                savings[entry].saves += 1
                if len(needed) > 1:
                    savings[entry].shared += 1
    return sorted(savings.values(), key=lambda saving: (-saving.saves, saving.entry))


def _remaining(permissions: Permissions, requests: Sequence[Request]) -> list[Remaining]:
    """The prompts that stay. A call counts once, under the part that is hardest to lift."""
    counts: Counter[_Obstacle] = Counter()
    for request in requests:
        if obstacles := list(_obstacles(permissions, request)):
            hardest = min(obstacles, key=lambda found: (found.is_removable, found.why == _TOO_RARE))
            counts[hardest] += 1
    rows = [
        Remaining(obstacle.cause, prompts, obstacle.is_removable, obstacle.why)
        for obstacle, prompts in counts.items()
    ]
    return sorted(rows, key=lambda row: (-row.prompts, row.cause, row.why))


def _obstacles(permissions: Permissions, request: Request) -> Iterator[_Obstacle]:
    for ruling in _asking(permissions, request):
        remedy = remedy_for(ruling, request)
        if isinstance(remedy, str):
            why = remedy
        elif isinstance(remedy, RoutineCommand) and not remedy.stem and remedy.has_arguments:
            why = ONLY_EXACT
        else:
            why = _TOO_RARE
        yield _Obstacle(ruling.is_removable, ruling.cause, why)
