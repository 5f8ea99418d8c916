"""The rows of a page's timeline: calls, messages and stops, and what each shows when opened."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import Literal, Self

from msgspec import Struct

from curt.actions.nesting import place_of
from curt.analysis.call import AnalysedCall
from curt.analysis.changes import ChangedFile, diff_of
from curt.analysis.kept import gap_of, why_not_kept
from curt.analysis.lost import restore_command
from curt.analysis.session import analyse
from curt.auditor.contents import Contents, diff_in_log
from curt.auditor.search import uncoloured
from curt.differ.diff import Change
from curt.differ.words import Kind, Piece, by_line
from curt.model.events import Activity, Decision
from curt.model.observations import TEXT
from curt.model.profiles import tool_named
from curt.model.session import Session
from curt.model.summary import moment
from curt.model.timeline import RecordedCall, RecordedMessage, RecordedStop
from curt.model.tools import EditTool, PatchTool, Tool, WriteTool
from curt.report import session_diff
from curt.report.frame import anchor
from curt.report.nets import Figure
from curt.report.wording import ALSO_BY, count, granted, opening
from curt.store.copies import Copies
from curt.store.store import Store
from curt.support.codec import Json, list_of, object_of, pretty_json, text_of

_SIGNS: dict[str, Kind] = {"+": "added", "-": "removed"}
# What an entry can be filtered by, with its label. The first that applies gives the colour.
KINDS = {
    "changed": "changed",
    "removed": "only in a",
    "added": "only in b",
    "alert": "alert",
    "loosened": "loosened",
    "deny": "deny",
    "ask": "ask",
    "warn": "warn",
    "tightened": "tightened",
    "exception": "exception",
    "unsure": "unsure",
    "failed": "failed",
    "refused": "refused",
    "acknowledged": "acknowledged",
    "edit": "edit",
    "allow": "allow",
    "unknown": "no result",
    "stop": "stop",
    "prompt": "prompt",
    "message": "message",
}

_TEXT_A_SESSION = 16 << 20  # so that a page of many long outputs still opens
_ROOM_FOR_A_MESSAGE = 20_000
_LEFT_OUT = "characters left out: `curt show --call` has them]"
_PREVIEW = 300
_MOST_PATHS = 500  # that one call can be filtered by
_FILES_LISTED = 20
_DIFFS_A_CALL = 5
_DIFFS_A_PAGE = 100  # each may take a question to git
_SEEN_WORDS = {"appeared": "created", "changed": "edited", "vanished": "deleted"}
_FILLER = re.compile(r"(?i)(error: )?exit code:? -?\d+|\W*")  # a bare status, or a ruled line


class Block(Struct):
    """A titled part of an opened entry, such as its input or its output."""

    title: str
    pieces: list[Piece]
    is_edit: bool = False  # whether it is shown line by line, as a diff

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)


def blocks_of(call: RecordedCall, room: int) -> list[Block]:
    """A call's input, with edits as diffs, and its output, each cut to `room` characters."""
    blocks = [*_input_blocks(tool_named(call.tool, call.input), call.input or {}, room)]
    if call.result and call.result.input is not None:
        blocks.append(block("ran as", call.result.input, room))
    if call.output:
        blocks.append(block("output", uncoloured(call.output), room))
    if call.exit_status:
        blocks.append(block("status", call.exit_status, room))
    return blocks


def _inside_blocks(call: AnalysedCall, room: int) -> list[Block]:
    """The commands that curt found in the scripts and tasks that a call runs, with their places."""
    inside = (action for action in call.actions if action.source and action.kind == "command")
    lines = dict.fromkeys(f"{place_of(action, call.site)}  {action}" for action in inside)
    return [block("inside", "\n".join(lines), room)] if lines else []


def _input_blocks(tool: Tool, fields: Json, room: int) -> Iterator[Block]:
    for name, value in fields.items():
        match tool:
            case EditTool() if name == tool.old and tool.new in fields:
                continue
            case EditTool() if tool.old and name in (tool.new, tool.several):
                edits = [fields] if name == tool.new else map(object_of, list_of(value))
                for edit in edits:
                    old, new = text_of(edit.get(tool.old)), text_of(edit.get(tool.new))
                    yield _edit_block(old, new, room)
            case WriteTool() if name == tool.content:
                yield Block(name, [Piece("added", cut(text_of(value), room))], is_edit=True)
            case PatchTool() if name == tool.main:
                yield patch_block("patch", text_of(value), room)
            case _:
                yield block(name, value, room)


def _edit_block(old: str, new: str, room: int) -> Block:
    old, new = cut(old, room), cut(new, room)
    return Block("edit", by_line(old and f"{old}\n", new and f"{new}\n"), is_edit=True)


def patch_block(title: str, patch: str, room: int) -> Block:
    lines = cut(patch, room).removesuffix("\n").split("\n")
    return Block(title, [*map(_patch_line, lines)], is_edit=True)


def _patch_line(line: str) -> Piece:
    text = line[1:] if line[:1] in "+- " else line
    return Piece(_SIGNS.get(line[:1], "same"), f"{text}\n")


def block(title: str, value: object, room: int) -> Block:
    text = value if isinstance(value, str) else pretty_json(value)
    return Block(title, [Piece("same", cut(text, room))])


def cut(text: str, room: int) -> str:
    """The text, or only its two ends if it is longer than `room`."""
    if len(text) <= room:
        return text
    note = f"[{len(text) - room:,} {_LEFT_OUT}"
    return f"{text[: room // 2]}\n{note}\n{text[-room // 2 :]}"


class Entry(Struct, kw_only=True):
    """One row of a page's timeline."""

    form: Literal["call", "stop", "prompt", "message"]
    session: str
    n: int  # the call's number, or that of the latest call before this row
    anchor: str
    who: str  # the tool, or the speaker
    what: str
    number: str = ""
    decision: Decision | None = None
    rule: str | None = None  # by name, since its line moves as the policy is edited
    cause: str | None = None  # of a client's prompt
    changes: list[str] = []  # the changed rules that made its verdict differ, by name
    marks: list[str] = []  # its other kinds
    notes: dict[str, str] = {}  # a label for a kind, in place of the usual one
    ts: datetime | None = None
    duration_ms: int | None = None
    subagent: int = 0  # counted from 1, in order of appearance
    files: list[str] = []  # that it changed
    restore: str = ""  # the command that undoes that
    remarks: list[str] = []
    error: str = ""
    blocks: list[Block] = []
    nets: list[Figure] = []
    alias: str = ""  # a second anchor
    sides: dict[str, tuple[str, int]] = {}  # in a diff: its session and number in a, b or both
    is_open: bool = False
    is_markdown: bool = False

    @property
    def kinds(self) -> list[str]:
        """What it can be filtered by. Not a stop's verdict, since stops are counted apart."""
        if self.form != "call":
            return [self.form, *self.marks]
        return [kind for kind in KINDS if kind == self.decision or kind in self.marks]

    @property
    def badges(self) -> list[str]:
        kinds = self.kinds
        if self.form == "stop" and self.decision:
            kinds = [self.decision, *self.marks]
        return [kind for kind in kinds if kind != "allow"]

    @property
    def is_cut(self) -> bool:
        return any(_LEFT_OUT in piece.text for block in self.blocks for piece in block.pieces)

    @property
    def place(self) -> str:
        """Which row of its session it is: the end of its anchor."""
        return self.anchor.rpartition(":")[2]

    def shows(self, term: re.Pattern[str]) -> bool:
        return any(term.search(block.text) for block in self.blocks)


class EntryMaker:
    """Makes the entries of one session. A text longer than `room` keeps only its ends.

    Only the local viewer gives a `store`, whose copies are then read for diffs.
    """

    def __init__(self, session: Session, room: int, store: Store | None = None) -> None:
        self.session = analyse(session)
        self.room = room
        self._copies = Copies(store) if store else None
        self._diff = Contents(self.session, store).diff if store else diff_in_log
        self._diffs_left = _DIFFS_A_PAGE if store else 0

    @classmethod
    def for_calls(cls, session: Session, number: int, store: Store | None = None) -> Self:
        return cls(session, max(_TEXT_A_SESSION // (2 * number or 1), 1000), store)

    def call(self, call: AnalysedCall, files: list[str] | None = None) -> Entry:
        """A call's entry. Pass its `edited_paths` as `files` if they are known already."""
        verdict = call.verdict
        has_script = any(found.kind == TEXT for found in call.event.observed)
        inside = _inside_blocks(call, self.room) if files is None or has_script else []
        if files is None:
            files = edited_paths(call)
        reasons = [verdict.reason] if verdict and verdict.reason else []
        marks: list[str] = [] if call.outcome == "ok" else [call.outcome]
        return Entry(
            form="call",
            session=self.session.id,
            n=call.n,
            anchor=anchor(self.session.id, call.n),
            who=call.tool,
            what=call.target_in(self.session.site.shorten)[:_PREVIEW],
            number=f"#{call.n}",
            decision=verdict.action if verdict else None,
            rule=verdict.rule if verdict else None,
            marks=[*marks, "edit"] if files else marks,
            ts=moment(call.ts),
            duration_ms=call.duration_ms,
            subagent=self._subagents.get(call.subagent, 0),
            files=files,
            remarks=[*reasons, *map(granted, call.exceptions)],
            error=error_line(call),
            blocks=[*blocks_of(call, self.room), *inside, *self._seen_blocks(call)],
            restore=self._restore_command(call),
        )

    def diffs(self, call: AnalysedCall, paths: Collection[str | None]) -> list[Block]:
        files = (file for file in call.changed_files if file.path in paths)
        return [*filter(None, map(self._diff_block, files))]

    def _diff_block(self, file: ChangedFile) -> Block | None:
        title = self.session.site.shorten(file.path)
        if file.seen and file.seen.also_by:
            title += f" ({ALSO_BY[file.seen.also_by]})"
        hunks, why_not = self._diff(file)
        if hunks:
            return patch_block(title, hunks, self.room)
        return block(title, why_not, self.room) if why_not and file.seen else None

    def with_real_diffs(self, entry: Entry, call: AnalysedCall) -> Entry:
        """Add the first few diffs that the call's input does not show, while the page has room."""
        unshown = (file for file in _seen_files(call) if not file.is_by_git and not diff_of(file))
        for file in islice(unshown, min(_DIFFS_A_CALL, self._diffs_left)):
            self._diffs_left -= 1
            if (found := self._diff_block(file)) and found.is_edit:
                entry.blocks.append(found)
        return entry

    def _seen_blocks(self, call: AnalysedCall) -> Iterator[Block]:
        """What the hook saw the call do to files."""
        files = _seen_files(call)
        lines = [*map(self._seen_line, files[:_FILES_LISTED])]
        if more := len(files[_FILES_LISTED:]):
            lines.append(f"and {count(more, 'more file')}")
        if gap := gap_of(call):
            lines.append(f"It may have changed more: {gap}")
        if lines:
            yield block("on the disk", "\n".join(lines), self.room)

    def _seen_line(self, file: ChangedFile) -> str:
        assert file.seen
        before, notes = file.seen.before, []
        if before and (why := why_not_kept(before, self._copies)):
            notes.append(f"not kept: {why}")
        elif before:
            notes.append("git has the old one" if before.blob else "a copy was kept")
        if file.seen.also_by:
            notes.append(ALSO_BY[file.seen.also_by])
        line = f"{_SEEN_WORDS[file.seen.kind]:8}{self.session.site.shorten(file.path)}"
        return f"{line}  ({'; '.join(notes)})" if notes else line

    def _restore_command(self, call: AnalysedCall) -> str:
        sides = (file.seen.before for file in _seen_files(call) if file.seen and not file.is_by_git)
        is_kept = any(side and not why_not_kept(side, self._copies) for side in sides)
        return restore_command(self.session.id, call.n) if is_kept else ""

    def message(self, recorded: RecordedMessage, room: int = _ROOM_FOR_A_MESSAGE) -> Entry:
        message = recorded.event
        text = said_in(recorded)
        is_long = len(text) > _PREVIEW or text.count("\n") > 3
        return Entry(
            form="prompt" if recorded.is_prompt else "message",
            session=self.session.id,
            n=recorded.after,
            anchor=anchor(self.session.id, place_of_message(recorded)),
            who=message.role,
            what=opening(text, _PREVIEW) if is_long else text,
            ts=moment(message.ts),
            subagent=self._subagents.get(message.subagent, 0),
            blocks=[block("text", text, room)] if is_long else [],
            is_markdown=message.role == "assistant",
        )

    def stop(self, stop: RecordedStop, decision: Decision, remarks: list[str]) -> Entry:
        return Entry(
            form="stop",
            session=self.session.id,
            n=stop.after,
            anchor=anchor(self.session.id, f"stop{stop.n}"),
            who="stop",
            what=stop.said[:_PREVIEW],
            decision=decision,
            ts=moment(stop.event.ts),
            remarks=remarks,
            blocks=[block("last message", stop.said, _ROOM_FOR_A_MESSAGE)] if stop.said else [],
        )

    @cached_property
    def _subagents(self) -> dict[str | None, int]:
        ids = (event.subagent for event in self.session.timeline if isinstance(event, Activity))
        return {id: n for n, id in enumerate(dict.fromkeys(filter(None, ids)), 1)}


def place_of_message(message: RecordedMessage) -> str:
    return f"message{message.n}"


def said_in(message: RecordedMessage) -> str:
    return uncoloured(message.event.text).strip()


def edited_paths(call: AnalysedCall) -> list[str]:
    edits = sorted((edit for edit in call.edits if not edit.supplier), key=attrgetter("is_by_git"))
    return [*dict.fromkeys(edit.label(call.site) for edit in edits[:_MOST_PATHS])]


def _seen_files(call: AnalysedCall) -> list[ChangedFile]:
    """The files that the hook saw change, with those of a checkout last."""
    files = call.changed_files if call.real_changes else ()
    return sorted((file for file in files if file.seen), key=attrgetter("is_by_git"))


def error_line(call: AnalysedCall) -> str:
    """Why a call failed or was refused: how its output begins."""
    if call.outcome not in ("failed", "refused"):
        return ""
    lines = (line.strip() for line in call.output[:2000].splitlines())
    return opening(" ".join(line for line in lines if not _FILLER.fullmatch(line)), 200)


def changed_entries(changes: Sequence[Change], a: Session, b: Session) -> list[Entry]:
    """An entry for each call that differs between two sessions."""
    makers = {
        "a": EntryMaker.for_calls(a, len(a.calls)),
        "b": EntryMaker.for_calls(b, len(b.calls)),
    }
    return [_changed_entry(change, makers) for change in changes]


def _changed_entry(change: Change, makers: dict[str, EntryMaker]) -> Entry:
    a, b = makers["a"].session, makers["b"].session
    sides = (("a", a, change.a), ("b", b, change.b))
    calls = {side: session.calls[n - 1] for side, session, n in sides if n}
    shown = "b" if change.b else "a"
    entry = makers[shown].call(calls[shown])
    entry.what = change.target[:300]
    entry.number = " ".join(f"{side}#{call.n}" for side, call in calls.items())
    entry.sides = {side: (makers[side].session.id, call.n) for side, call in calls.items()}
    entry.marks = [change.kind]
    entry.decision = None
    if change.a:
        # Two copies of one session have the same id.
        in_a = anchor(a.id, f"a{change.a}" if a.id == b.id else change.a)
        if change.b:
            entry.alias = in_a
        else:
            entry.anchor = in_a
    for outcome in ("failed", "refused"):
        if where := [side for side, call in calls.items() if call.outcome == outcome]:
            entry.marks.append(outcome)
            entry.notes[outcome] = f"{outcome} in {' and '.join(where)}"
    if change.fields:
        failures = {side: call for side, call in calls.items() if call.outcome == "failed"}
        entry.remarks = [f"Differs in {', '.join(change.fields)}."]
        entry.error = " ".join(
            f"error in {side}: {error_line(call) or opening(call.output, 200)}"
            for side, call in failures.items()
        )
        entry.blocks = [
            Block(name, [*session_diff.pieces(field, context=300)])
            for name, field in change.fields.items()
        ]
        for side, call in failures.items():
            entry.blocks.append(block(f"error in {side}", call.output, makers[side].room))
    return entry
