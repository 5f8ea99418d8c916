"""A session's calls, reduced to what counts as a difference."""

import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from curt.differ.align import Item
from curt.model import events
from curt.model.session import RecordedCall, Session
from curt.support.codec import Json, canonical_json, list_of, text_of

PROJECT = "$PROJECT"


class Compared(Struct):
    call: RecordedCall
    target: str
    facts: Json
    item: Item


def comparable(session: Session, outputs: bool) -> list[Compared]:
    neutral, batches = neutraliser(session), _batches(session)
    return [_reduce(call, neutral, batches[call.id], outputs) for call in session.calls]


def _reduce(
    call: RecordedCall, neutral: Callable[[str], str], batch: int, outputs: bool
) -> Compared:
    facts = {
        "tool": call.tool,
        "input": _map_text(call.input, neutral),
        "outcome": call.outcome,
        "verdict": call.verdict.action if call.verdict else "allow",
    }
    if call.result and call.result.input is not None:
        facts["ran_as"] = _map_text(call.result.input, neutral)
    if call.command is not None and (cwd := neutral(call.event.cwd)) not in ("", PROJECT):
        facts["cwd"] = cwd  # the same command does something else there
    if outputs:
        facts["output"] = neutral(call.output)
    target = neutral(call.target_in(lambda path: neutral(path).removeprefix(f"{PROJECT}/")))
    request = call.tool, canonical_json(facts["input"])
    # The last key but one pairs `git push` with `git push -f` before it does with `make`.
    start = call.tool, *target.split(maxsplit=2)[:2]
    keys = canonical_json(facts), request, (call.tool, target), start, call.tool
    return Compared(call, target, facts, Item(keys, batch))


def _batches(session: Session) -> dict[str, int]:
    """A number for each call, shared by calls that one agent asked for or ran at once."""
    turns = {
        text_of(call): number
        for number, event in enumerate(session.events)
        if isinstance(event, events.Note) and event.name == events.BATCH
        for call in list_of(event.data.get("calls"))
    }
    ending = {call.id for call in session.calls if call.result}
    batches: dict[str, int] = {}
    running: dict[str | None, set[str]] = {}
    latest: dict[str | None, str] = {}
    for event in session.timeline:
        if isinstance(event, events.Result):
            ending.discard(event.call)
            running.get(event.subagent, set()).discard(event.call)
        elif isinstance(event, events.Call) and event.id not in batches:
            own, before = running.setdefault(event.subagent, set()), latest.get(event.subagent, "")
            joins = own or turns.get(before, -1) == turns.get(event.id)
            batches[event.id] = batches[before] if joins else len(batches)
            latest[event.subagent] = event.id
            own.update({event.id} & ending)
    return batches


def neutraliser(session: Session) -> Callable[[str], str]:
    """Replaces the project's path, and ids that the client made up, wherever they occur."""
    made_up: list[object] = [session.id]
    for call in session.calls:
        detail = call.result.detail if call.result else {}
        made_up += [call.subagent, *(v for k, v in detail.items() if k.endswith("Id"))]
    stand_ins = {each: "$ID" for each in made_up if isinstance(each, str) and len(each) >= 6}
    if len(project := session.project.rstrip("/\\")) > 1:
        # Claude Code names a project's scratch folders after its path.
        spellings = (project, project.replace("\\", "/"), re.sub(r"[^A-Za-z0-9]", "-", project))
        stand_ins |= dict.fromkeys(spellings, PROJECT)
    if len(home := session.header.home.rstrip("/\\")) > 1:
        stand_ins.setdefault(home, "~")
    if not stand_ins:
        return lambda text: text
    longest_first = "|".join(map(re.escape, sorted(stand_ins, key=len, reverse=True)))
    pattern = re.compile(rf"(?:{longest_first})(?![\w-])")

    def stand_in(match: re.Match[str]) -> str:
        before = match.string[match.start() - 1 : match.start()]
        return match[0] if before.isalnum() else stand_ins[match[0]]

    return lambda text: pattern.sub(stand_in, text)


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
