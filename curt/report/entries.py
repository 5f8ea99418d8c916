"""Calls and messages as the entries of a page's timeline."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime

from msgspec import Struct

from curt.differ.words import Kind, Piece, by_line
from curt.model import events
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.model.stops import RecordedStop
from curt.model.summary import moment
from curt.policy.nets.net import Marking, NetRule
from curt.policy.policy import Policy
from curt.replayer.explain import denying_nets, recorded_policy
from curt.replayer.replay import Replay, ReplayedCall, replay_one
from curt.report import stops, verdicts
from curt.report.nets import Figure, figure
from curt.support.codec import Json, list_of, object_of, pretty_json, text_of

_PROMPTS_A_SESSION = 3
_TEXT_A_SESSION = 16 << 20  # so that a page of many long outputs still opens
_SIGNS: dict[str, Kind] = {"+": "added", "-": "removed"}


class Block(Struct):
    """Part of an opened entry. Code is shown by line where it `is_edit`."""

    title: str
    pieces: list[Piece]
    is_edit: bool = False


class Drawn(Struct):
    text: str
    at: str
    figure: Figure


class Entry(Struct):
    """`kind` colours it: a verdict, a kind of change, or the role of a message."""

    kind: str
    number: str
    tool: str
    target: str
    outcome: str = ""
    ts: datetime | None = None
    duration_ms: int | None = None
    subagent: str | None = None
    remarks: list[str] = []
    blocks: list[Block] = []
    nets: list[Drawn] = []


class Chapter(Struct):
    """One session's part of a page."""

    title: str
    about: str
    entries: list[Entry]


def recorded(session: Session) -> Chapter:
    entries = {call.n: entry_of(call, session) for call in session.calls}
    denials = {
        c.n: c.verdict.rule for c in session.calls if c.verdict and c.verdict.action == "deny"
    }
    if denials and (policy := recorded_policy(session)):
        _draw_nets(entries, denying_nets(session, policy, denials))
    ends = {
        stop.n: _stop_entry(stop, verdict.action, [verdict.reason] if verdict.reason else [])
        for stop in session.stops
        if (verdict := stop.verdict)
    }
    return _chapter(session, entries, ends, with_messages=True)


def replayed(
    policy: Policy, against: Policy | None, is_whole: bool, session: Session
) -> tuple[Replay, Chapter]:
    """Unless the chapter `is_whole`, it holds only the calls that the report lists."""
    report, entries = replay_one(policy, against, is_whole, session), {}
    calls = _sample(report.calls) if report.prompts and not is_whole else report.calls
    for call in calls:
        entry = entries[call.n] = entry_of(session.calls[call.n - 1], session)
        entry.kind = "unsure" if call.unsure and call.now == "allow" else call.now
        entry.remarks = [*filter(None, [call.reason]), *verdicts.remarks(call)]
    if denials := {call.n: call.rule for call in report.calls if call.now == "deny"}:
        _draw_nets(entries, denying_nets(session, policy, denials))
    ends = {}
    for stop in report.stops:
        kind = "unsure" if stop.unsure and stop.now == "allow" else stop.now
        ends[stop.n] = _stop_entry(session.stops[stop.n - 1], kind, [*stops.remarks(stop)])
    return report, _chapter(session, entries, ends, with_messages=is_whole)


def _sample(calls: list[ReplayedCall]) -> list[ReplayedCall]:
    """Each denial, now or before, but only a session's first few prompts of each kind."""
    seen = Counter[tuple[str, str]]()
    kept = []
    for call in calls:
        kind = (call.was, call.now)
        seen[kind] += 1
        if "deny" in kind or seen[kind] <= _PROMPTS_A_SESSION:
            kept.append(call)
    return kept


def entry_of(call: RecordedCall, session: Session) -> Entry:
    verdict, room = call.verdict, max(_TEXT_A_SESSION // (2 * len(session.calls)), 1000)
    blocks = [*_input_blocks(call.tool, call.input or {}, room)]
    if call.result and call.result.input is not None:
        blocks.append(_block("ran as", call.result.input, room))
    if call.output:
        blocks.append(_block("output", call.output, room))
    return Entry(
        kind=verdict.action if verdict else "none",
        number=f"#{call.n}",
        tool=call.tool,
        target=call.target_in(Site.of(session.project).shorten)[:300],
        outcome=call.outcome,
        ts=moment(call.ts),
        duration_ms=call.duration_ms,
        subagent=call.subagent,
        remarks=[verdict.reason] if verdict and verdict.reason else [],
        blocks=blocks,
    )


def _stop_entry(stop: RecordedStop, kind: str, remarks: list[str]) -> Entry:
    entry = Entry(kind, "", "stop", stop.said[:300], ts=moment(stop.event.ts), remarks=remarks)
    entry.blocks = [_block("last message", stop.said, 20_000)] if stop.said else []
    return entry


def _input_blocks(tool: str, fields: Json, room: int) -> Iterator[Block]:
    for name, value in fields.items():
        if name == "old_string" and "new_string" in fields:
            continue
        if name in ("new_string", "edits"):
            edits = [fields] if name == "new_string" else map(object_of, list_of(value))
            for edit in edits:
                old, new = (_cut(text_of(edit.get(f)), room) for f in ("old_string", "new_string"))
                yield Block("edit", by_line(old and f"{old}\n", new and f"{new}\n"), is_edit=True)
        elif tool == "Write" and name == "content":
            yield Block(name, [Piece("added", _cut(text_of(value), room))], is_edit=True)
        elif tool == "apply_patch" and name == "command":
            yield Block("patch", [*map(_patch_line, _cut(text_of(value), room).split("\n"))], True)
        else:
            yield _block(name, value, room)


def _patch_line(line: str) -> Piece:
    text = line[1:] if line[:1] in "+- " else line
    return Piece(_SIGNS.get(line[:1], "same"), f"{text}\n")


def _block(title: str, value: object, room: int) -> Block:
    text = value if isinstance(value, str) else pretty_json(value)
    return Block(title, [Piece("same", _cut(text, room))])


def _cut(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    note = f"[{len(text) - room:,} characters left out: `curt show --call` has them]"
    return f"{text[: room // 2]}\n{note}\n{text[-room // 2 :]}"


def _draw_nets(
    entries: Mapping[int, Entry], nets: Mapping[int, list[tuple[NetRule, Marking]]]
) -> None:
    for n, own in nets.items():
        entries[n].nets = [
            Drawn(rule.text, rule.at, figure(rule, marking)) for rule, marking in own
        ]


def _chapter(
    session: Session, calls: Mapping[int, Entry], ends: Mapping[int, Entry], with_messages: bool
) -> Chapter:
    by_id, entries = {session.calls[n - 1].id: entry for n, entry in calls.items()}, []
    by_event = {id(session.stops[n - 1].event): entry for n, entry in ends.items()}
    for event in session.timeline_with_stops:
        if isinstance(event, events.Call) and event.id in by_id:
            entries.append(by_id.pop(event.id))
        elif id(event) in by_event:
            entries.append(by_event[id(event)])
        elif isinstance(event, events.Message) and with_messages:
            said = Entry("message", "", event.role, event.text[:300], ts=moment(event.ts))
            said.subagent, said.blocks = event.subagent, [_block("text", event.text, 20_000)]
            entries.append(said)
    about = " · ".join(filter(None, [session.agent, session.project, *session.problems]))
    return Chapter(session.id, about, entries)
