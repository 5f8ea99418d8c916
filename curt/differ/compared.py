"""A session's calls, reduced to what counts as a difference."""

import re
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from msgspec import Struct

from curt.differ.align import Item
from curt.model import events
from curt.model.session import Session
from curt.model.timeline import RecordedCall
from curt.support.codec import Json, canonical_json, list_of, text_of

PROJECT = "$PROJECT"


class ComparedCall(Struct):
    """A call, reduced to what counts as a difference."""

    call: RecordedCall
    target: str
    facts: Json  # what is compared
    item: Item  # what it is aligned by


def comparable(session: Session, outputs: bool) -> list[ComparedCall]:
    normalise = cache(normaliser(session))  # folders and paths recur
    batches = _batches(session)
    return [_reduce(call, normalise, batches[call.id], outputs) for call in session.calls]


def _reduce(
    call: RecordedCall, normalise: Callable[[str], str], batch: int, outputs: bool
) -> ComparedCall:
    facts = {
        "tool": call.tool,
        "input": _map_text(call.input, normalise),
        "outcome": call.outcome,
        "verdict": call.verdict.action if call.verdict else "allow",
    }
    if call.result and call.result.input is not None:
        facts["ran_as"] = _map_text(call.result.input, normalise)
    if call.command is not None and (cwd := normalise(call.event.cwd)) not in ("", PROJECT):
        facts["cwd"] = cwd  # the same command does something else there
    if outputs:
        facts["output"] = normalise(call.output)
    target = normalise(call.target_in(lambda path: normalise(path).removeprefix(f"{PROJECT}/")))
    request = call.tool, canonical_json(facts["input"])
    keys = canonical_json(facts), request, (call.tool, target)
    return ComparedCall(call, target, facts, Item(keys, batch))


def _batches(session: Session) -> dict[str, int]:
    """A number for each call, shared by calls that one agent asked for or ran at once."""
    turns = {
        text_of(call): number
        for number, event in enumerate(session.events)
        if isinstance(event, events.Note) and event.name == events.BATCH
        for call in list_of(event.data.get("calls"))
    }
    will_end = {call.id for call in session.calls if call.result}
    batches: dict[str, int] = {}
    running: dict[str | None, set[str]] = {}
    latest: dict[str | None, str] = {}
    for item in session.numbered_timeline:
        if isinstance(item, events.Result):
            will_end.discard(item.call)
            running.get(item.subagent, set()).discard(item.call)
        elif isinstance(item, RecordedCall):
            overlapping = running.setdefault(item.subagent, set())
            before = latest.get(item.subagent, "")
            is_same_turn = before in turns and turns[before] == turns.get(item.id)
            batches[item.id] = batches[before] if overlapping or is_same_turn else len(batches)
            latest[item.subagent] = item.id
            if item.id in will_end:
                overlapping.add(item.id)
    return batches


def normaliser(session: Session) -> Callable[[str], str]:
    """A function that replaces the project's path, the home folder and generated ids in a text."""
    ids: list[object] = [session.id]
    for call in session.calls:
        detail = call.result.detail if call.result else {}
        ids += [call.subagent, *(value for name, value in detail.items() if name.endswith("Id"))]
    replacements = {id: "$ID" for id in ids if isinstance(id, str) and len(id) >= 6}
    if len(project := session.project.rstrip("/\\")) > 1:
        # Claude Code names a project's scratch folders after its path.
        spellings = (project, project.replace("\\", "/"), re.sub(r"[^A-Za-z0-9]", "-", project))
        replacements |= dict.fromkeys(spellings, PROJECT)
    if len(home := session.header.home.rstrip("/\\")) > 1:
        replacements.setdefault(home, "~")
    if not replacements:
        return lambda text: text
    longest_first = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    pattern = re.compile(rf"(?:{longest_first})(?![\w-])")

    def replace(match: re.Match[str]) -> str:
        before = match.string[match.start() - 1 : match.start()]
        return match[0] if before.isalnum() else replacements[match[0]]

    return partial(pattern.sub, replace)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
