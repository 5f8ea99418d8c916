"""Calls and messages as the entries of a page's timeline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime

from msgspec import Struct

from curt.differ.words import Kind, Piece, by_line
from curt.errors import CurtError
from curt.model import events
from curt.model.session import RecordedCall, Session
from curt.model.site import Site
from curt.model.summary import moment
from curt.policy.load import compile_sources
from curt.policy.policy import Policy
from curt.replayer.explain import net_accounts
from curt.replayer.replay import Replay, replay_one
from curt.replayer.rerun import Rerun
from curt.report import verdicts
from curt.report.nets import Figure, figure
from curt.support.codec import Json, list_of, object_of, pretty_json, text_of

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
    denials = {c.n: c.verdict for c in session.calls if c.verdict and c.verdict.action == "deny"}
    if denials and (policy := _only_policy(session)):
        rerun = Rerun(session, policy)
        agreed = [
            n
            for n, verdict in denials.items()
            if n in rerun.assessments and rerun.assessments[n].verdict.rule == verdict.rule
        ]
        _draw_nets(entries, rerun, agreed)
    return _chapter(session, entries, with_messages=True)


def replayed(
    policy: Policy, against: Policy | None, is_whole: bool, session: Session
) -> tuple[Replay, Chapter]:
    """Unless the chapter `is_whole`, it holds only the calls that the report lists."""
    report, entries = replay_one(policy, against, is_whole, session), {}
    for call in report.calls:
        entry = entries[call.n] = entry_of(session.calls[call.n - 1], session)
        entry.kind = "unsure" if call.unsure and call.now == "allow" else call.now
        entry.remarks = [*filter(None, [call.reason]), *verdicts.remarks(call)]
    if denied := [call.n for call in report.calls if call.now == "deny"]:
        _draw_nets(entries, Rerun(session, policy), denied)
    return report, _chapter(session, entries, with_messages=is_whole)


def entry_of(call: RecordedCall, session: Session) -> Entry:
    verdict, room = call.verdict, max(_TEXT_A_SESSION // (2 * len(session.calls)), 1000)
    blocks = [*_input_blocks(call.tool, call.input or {}, room)]
    if call.result and call.result.input is not None:
        blocks.append(_block("ran as", call.result.input, room))
    return Entry(
        verdict.action if verdict else "none",
        f"#{call.n}",
        call.tool,
        call.target_in(Site.of(session.project).shorten)[:300],
        call.outcome,
        moment(call.ts),
        call.duration_ms,
        call.subagent,
        [verdict.reason] if verdict and verdict.reason else [],
        blocks + [_block("output", call.output, room)] * bool(call.output),
    )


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


def _only_policy(session: Session) -> Policy | None:
    """The policy that ran live, if there was just one. One in Python is code, and is not run."""
    used = {event.hash: event for event in session.events if isinstance(event, events.PolicyEvent)}
    sources = [source for event in used.values() for source in event.sources]
    if len(used) == 1 and all(source.kind in ("pr", "rules", "json", "toml") for source in sources):
        with suppress(CurtError):
            return compile_sources(tuple(sources))
    return None


def _draw_nets(entries: Mapping[int, Entry], rerun: Rerun, denied: Sequence[int]) -> None:
    rules = {(rule.name, rule.at): rule for rule in rerun.policy.rules}
    for n, accounts in net_accounts(rerun, [*denied]).items():
        for each in accounts:
            if each.says == "deny" and not (rule := rules[each.rule, each.at]).guard:
                entries[n].nets.append(Drawn(each.text, each.at, figure(rule, each.before)))


def _chapter(session: Session, calls: Mapping[int, Entry], with_messages: bool) -> Chapter:
    by_id, entries = {session.calls[n - 1].id: entry for n, entry in calls.items()}, []
    for event in session.timeline:
        if isinstance(event, events.Call) and event.id in by_id:
            entries.append(by_id.pop(event.id))
        elif isinstance(event, events.Message) and with_messages:
            said = Entry("message", "", event.role, event.text[:300], ts=moment(event.ts))
            said.subagent, said.blocks = event.subagent, [_block("text", event.text, 20_000)]
            entries.append(said)
    about = " · ".join(filter(None, [session.agent, session.project, *session.problems]))
    return Chapter(session.id, about, entries)
