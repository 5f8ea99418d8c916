"""Calls, messages and stops as the entries of a page's timeline."""

import re
from collections.abc import Collection
from datetime import datetime
from functools import cached_property
from typing import Literal, Self

from msgspec import Struct

from curt.analysis.call import AnalysedCall
from curt.analysis.changes import diff_of
from curt.analysis.session import analyse
from curt.model.events import Activity, Decision
from curt.model.session import Session
from curt.model.summary import moment
from curt.model.timeline import RecordedMessage, RecordedStop
from curt.report.blocks import Block, block, blocks_of, patch_block
from curt.report.frame import anchor
from curt.report.nets import Figure
from curt.report.wording import opening

# What an entry can be filtered by, with its label. The first that applies gives the colour.
KINDS = {
    "changed": "changed",
    "removed": "only in a",
    "added": "only in b",
    "deny": "deny",
    "ask": "ask",
    "warn": "warn",
    "unsure": "unsure",
    "failed": "failed",
    "refused": "refused",
    "edit": "edit",
    "allow": "allow",
    "unknown": "no result",
    "stop": "stop",
    "prompt": "prompt",
    "message": "message",
}

_TEXT_A_SESSION = 16 << 20  # so that a page of many long outputs still opens
_ROOM_FOR_A_MESSAGE = 20_000
_PREVIEW = 300
_SAYS_NOTHING = re.compile(r"(?i)(error: )?exit code:? -?\d+|\W*")  # a bare status, or a ruled line


class Entry(Struct, kw_only=True):
    """One row. `n` is a call's number or, for the rest, that of the latest call before it."""

    form: Literal["call", "stop", "prompt", "message"]
    session: str
    n: int
    anchor: str
    who: str  # the tool, or the speaker
    what: str
    number: str = ""
    decision: Decision | None = None
    rule: str | None = None  # by name, since its line moves as the policy is edited
    cause: str | None = None  # of a client's prompt
    marks: list[str] = []  # its other kinds
    notes: dict[str, str] = {}  # a label for a kind, in place of the usual one
    ts: datetime | None = None
    duration_ms: int | None = None
    subagent: int = 0  # counted from 1, in order of appearance
    files: list[str] = []  # that it changed
    remarks: list[str] = []
    error: str = ""
    blocks: list[Block] = []
    nets: list[Figure] = []
    alias: str = ""  # a second anchor
    is_open: bool = False

    @property
    def kinds(self) -> list[str]:
        """A stop's verdict is not among them, since a report counts stops apart from calls."""
        if self.form != "call":
            return [self.form]
        return [kind for kind in KINDS if kind == self.decision or kind in self.marks]

    @property
    def badges(self) -> list[str]:
        kinds = [self.decision] if self.form == "stop" and self.decision else self.kinds
        return [kind for kind in kinds if kind != "allow"]


class EntryMaker:
    """Makes the entries of one session. A text longer than `room` keeps only its ends."""

    def __init__(self, session: Session, room: int) -> None:
        self.session = analyse(session)
        self.room = room

    @classmethod
    def for_calls(cls, session: Session, number: int) -> Self:
        return cls(session, max(_TEXT_A_SESSION // (2 * number or 1), 1000))

    def call(self, call: AnalysedCall, files: list[str] | None = None) -> Entry:
        """`files` are its `edited_paths`, if an earlier reading of the log has found them."""
        verdict = call.verdict
        if files is None:
            files = edited_paths(call)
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
            remarks=[verdict.reason] if verdict and verdict.reason else [],
            error=error_line(call),
            blocks=blocks_of(call, self.room),
        )

    def diffs(self, call: AnalysedCall, paths: Collection[str | None]) -> list[Block]:
        return [
            patch_block(self.session.site.shorten(change.path), diff, self.room)
            for change in call.changed_files
            if change.path in paths and (diff := diff_of(change))
        ]

    def message(self, recorded: RecordedMessage) -> Entry:
        message = recorded.event
        text = message.text.strip()
        is_long = len(text) > _PREVIEW or text.count("\n") > 3
        return Entry(
            form="prompt" if recorded.is_prompt else "message",
            session=self.session.id,
            n=recorded.after,
            anchor=anchor(self.session.id, f"message{recorded.n}"),
            who=message.role,
            what=opening(text, _PREVIEW) if is_long else text,
            ts=moment(message.ts),
            subagent=self._subagents.get(message.subagent, 0),
            blocks=[block("text", text, _ROOM_FOR_A_MESSAGE)] if is_long else [],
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


def edited_paths(call: AnalysedCall) -> list[str]:
    return [*dict.fromkeys(edit.label(call.site) for edit in call.edits)]


def error_line(call: AnalysedCall) -> str:
    """Why a call failed or was refused: how its output begins."""
    if call.outcome not in ("failed", "refused"):
        return ""
    lines = (line.strip() for line in call.output[:2000].splitlines())
    return opening(" ".join(line for line in lines if not _SAYS_NOTHING.fullmatch(line)), 200)
