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
from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.model.profiles.claude import PROFILE
from curt.model.session import Session
from curt.model.site import Site
from curt.permissions.claude.calls import rulings_on
from curt.permissions.claude.entries import parse_entry
from curt.permissions.claude.permissions import Permissions, pooled
from curt.permissions.claude.remedies import entries_for, remedy_for
from curt.permissions.claude.routine import ONLY_EXACT, Nameable
from curt.permissions.claude.rules import KIND
from curt.permissions.claude.rulings import Ruling, deciding
from curt.permissions.load import read_for_review
from curt.permissions.proposal import AllowSuggestion, Proposal, Remaining, Saving
from curt.policy.foreign import names_a_client
from curt.sources.selection import Report, Selection
from curt.support.codec import read_text
from curt.support.workers import Workers

LEAST_SAVED = 2
_TOO_RARE = f"an entry would save fewer than {LEAST_SAVED} prompts, or the call was refused"
_BULKY = ("content", "new_string", "new_source", "old_string", "edits")


class _Asked(Struct):
    request: Request
    was_refused: bool


class _Starting(NamedTuple):
    permissions: Permissions  # which new entries are measured against
    text: str  # of the file that they are added to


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


def _starting_point(names: Sequence[str], output: Path | None) -> _Starting:
    """One file that is named is added to. Otherwise the output is, so that scopes stay apart."""
    sources = [_as_settings(source) for name in names for source in read_for_review(name)]
    if len(names) == 1 and not names_a_client(names[0]):
        return _Starting(pooled(sources), sources[0].text)
    if not output or not output.is_file():
        return _Starting(pooled(sources), "")
    existing = _as_settings(PolicySource(str(output), "json", read_text(output)))
    is_pooled = any(os.path.realpath(each.name) == os.path.realpath(output) for each in sources)
    return _Starting(pooled(sources if is_pooled else [*sources, existing]), existing.text)


def _with_entries(text: str, entries: Sequence[str]) -> bytes:
    settings = json.loads(text.strip() or "{}")
    allow = settings.setdefault("permissions", {}).setdefault("allow", [])
    allow += [each for each in entries if each not in allow]
    written = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    return written.encode(errors="backslashreplace")  # which is JSON's escape for half a pair


def _as_settings(source: PolicySource) -> PolicySource:
    """Settings need not have any key that would give them away."""
    if source.kind not in ("json", KIND) or '"places"' in source.text:
        raise PolicyError("these are not Claude Code's settings", path=source.name)
    return replace(source, kind=KIND)


def _suggest_entries(
    permissions: Permissions, selection: Selection, report: Report, workers: Workers
) -> AllowSuggestion:
    found = list(selection.map("Reading", partial(_asked_in, permissions), report, workers))
    asked = [each for own in found for each in own or ()]
    remedies = (
        remedy_for(ruling, each.request)
        for each in asked
        if not each.was_refused
        for ruling in _asking(permissions, each.request)
    )
    entries = list(entries_for((r for r in remedies if not isinstance(r, str)), LEAST_SAVED))
    requests = [each.request for each in asked]
    while True:  # dropping one entry can take away the use of another
        savings = _savings(permissions, entries, requests)
        kept = [each.entry for each in savings if each.saves >= LEAST_SAVED]
        if len(kept) == len(entries):
            break
        entries = kept
    remaining = _remaining(_with(permissions, entries), requests)
    left_out = found.count(None)
    after = sum(each.prompts for each in remaining)
    return AllowSuggestion(len(found) - left_out, left_out, len(asked), after, savings, remaining)


def _asked_in(permissions: Permissions, session: Session) -> list[_Asked] | None:
    if session.agent != PROFILE.name:
        return None
    site, asked = Site.recorded(session.header), []
    for call in session.own_calls:
        request = Request.of(call.event, site)
        if not call.event.rejected and _asking(permissions, request):
            input = {key: each for key, each in (request.input or {}).items() if key not in _BULKY}
            asked.append(_Asked(replace(request, input=input), call.outcome == "refused"))
    return asked


def _asking(permissions: Permissions, request: Request) -> list[Ruling]:
    """The parts that make a call a prompt, if it is one."""
    rulings = rulings_on(permissions, request)
    is_prompt = deciding(rulings).answer == "ask"
    return [each for each in rulings if is_prompt and each.answer == "ask"]


def _with(permissions: Permissions, entries: Sequence[str]) -> Permissions:
    added = (parse_entry(each, "allow") for each in entries)
    return replace(permissions, entries=(*permissions.entries, *added))


def _savings(base: Permissions, entries: list[str], requests: Sequence[Request]) -> list[Saving]:
    """By experiment: each call that now runs is judged again without each entry that it used."""
    savings = {each: Saving(each) for each in entries}
    whole = _with(base, entries)
    without = cache(lambda entry: _with(base, [each for each in entries if each != entry]))
    for request in requests:
        rulings = rulings_on(whole, request)
        if deciding(rulings).answer == "allow":
            used = {each.entry.rule.name for each in rulings if each.entry} & savings.keys()
            needed = [each for each in used if _asking(without(each), request)]
            for entry in needed:
                savings[entry].saves += 1
                savings[entry].shared += len(needed) > 1
    return sorted(savings.values(), key=lambda each: (-each.saves, each.entry))


def _remaining(permissions: Permissions, requests: Sequence[Request]) -> list[Remaining]:
    """A call counts once, under the part that is hardest to lift."""
    counts: Counter[tuple[bool, str, str]] = Counter()
    for request in requests:
        if found := list(_obstacles(permissions, request)):
            counts[min(found, key=lambda each: (each[0], each[2] == _TOO_RARE))] += 1
    rows = [Remaining(cause, n, removable, why) for (removable, cause, why), n in counts.items()]
    return sorted(rows, key=lambda each: (-each.prompts, each.cause, each.why))


def _obstacles(permissions: Permissions, request: Request) -> Iterator[tuple[bool, str, str]]:
    for ruling in _asking(permissions, request):
        remedy = remedy_for(ruling, request)
        is_exact = isinstance(remedy, Nameable) and not remedy.stem and remedy.has_arguments
        why = remedy if isinstance(remedy, str) else ONLY_EXACT if is_exact else _TOO_RARE
        yield ruling.is_removable, ruling.cause, why
