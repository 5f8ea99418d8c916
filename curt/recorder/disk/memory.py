"""Whose work a file is, and whether the session has read it, going by the session's log.

A change is the session's if it happened while one of its calls ran. A file is the session's if
every change since it was created, replaced or last as git has it is the session's.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property
from itertools import accumulate

import msgspec
from msgspec import Struct

from curt.model.calls import Read, Run
from curt.model.events import PLACEHOLDER_PREFIX, Call, Event, Message, Result, Start
from curt.model.observations import UNCOMMITTED, VERSIONS, Observation
from curt.model.profiles import decode
from curt.recorder.disk.files import Times, are_same, blob_of, born, content_of, status_of
from curt.recorder.disk.versions import Version
from curt.recorder.observe import MachineObserver
from curt.support import limits
from curt.support.codec import decode_text, to_json
from curt.support.places import folders_up

_STASH = re.compile(r"\bgit\b[^;&|\n]* stash\b(?: +(pop|apply|list|show|drop))?")


class Span(Struct, array_like=True):
    """The time for which a call ran."""

    start: int
    writes_anywhere: bool  # it runs a program, and is not a tool for one file
    end: int = 0  # 0 until it is known to have run
    is_ok: bool = False


class Noted(Struct, array_like=True):
    ts: int
    call: str  # empty if it was noted at a start or a prompt
    version: Version


class Work(Struct):
    """The part of a session's log that tells its work from the person's."""

    spans: dict[str, Span] = {}  # by the call's id
    noted: dict[str, list[Noted]] = {}  # by path, the oldest first
    copies: dict[str, list[str]] = {}  # where each file or folder was copied to
    is_surveyed: bool = False  # the person's uncommitted work was noted at the start
    has_stashed: bool = False


def follow(work: Work, events: Sequence[Event]) -> None:
    for event in events:
        if isinstance(event, Call):
            work.spans[event.id] = Span(event.ts, _writes_anywhere(work, event))
            _note(work, event.ts, event.id, event.observed)
        elif isinstance(event, Start | Message):
            _note(work, event.ts, "", event.observed)
        elif isinstance(event, Result) and event.outcome != "refused" and event.origin == "hook":
            span = work.spans.get(event.call)
            if span and not span.end:
                span.end, span.is_ok = event.ts, event.outcome != "failed"


def _writes_anywhere(work: Work, call: Call) -> bool:
    decoded = decode(call.tool, call.input)
    if not isinstance(decoded, Run):
        return call.tool.startswith("mcp__")
    for verb in _STASH.findall(decoded.line):
        if verb in ("pop", "apply") and not work.has_stashed:
            return False  # what it brings back is the person's
        work.has_stashed |= not verb
    return True


def _note(work: Work, ts: int, call: str, observed: list[Observation]) -> None:
    for found in observed:
        if found.kind == UNCOMMITTED:
            work.is_surveyed = not found.unseen and (work.is_surveyed or found.subject == "0")
        if found.kind in (VERSIONS, UNCOMMITTED) and found.value:
            with suppress(msgspec.ValidationError):
                for version in msgspec.convert(found.value, list[Version]):
                    work.noted.setdefault(version.path, []).append(Noted(ts, call, version))
                    if version.copied_from:
                        work.copies.setdefault(version.copied_from, []).append(version.path)


class Memory:
    """Answers for one call. The log is read only when a question needs it."""

    def __init__(self, observer: MachineObserver) -> None:
        self._observer = observer

    @cached_property
    def _work(self) -> Work:
        if self._observer.session_started is None:
            return Work()
        return self._observer.recall(Work, follow)

    @cached_property
    def _running(self) -> tuple[list[int], list[int]]:
        """The start of each call that ran a program, and the latest end of those up to it."""
        spans = self._work.spans.values()
        ran = sorted((span.start, span.end) for span in spans if span.end and span.writes_anywhere)
        return [start for start, _ in ran], list(accumulate((end for _, end in ran), max))

    def was_running(self, ts: int) -> bool:
        starts, ends = self._running
        count = bisect_right(starts, ts)
        return count > 0 and ts <= ends[count - 1]

    def is_own(self, path: str, in_git: Set[str] = frozenset(), is_tracked: bool = False) -> bool:
        """Whether all that a file has beyond the texts `in_git` is the session's work."""
        status = status_of(path)
        if status is None:
            return True
        if in_git and blob_of(path) in in_git:
            return True
        if Times.of(status).changed < (self._observer.session_started or 0):
            return False
        if self._is_last_copy(path):
            return False
        return self._is_own(path, Times.of(status), list(self._history(path)), in_git, is_tracked)

    def _is_last_copy(self, path: str) -> bool:
        """Whether the session copied it from an older file or folder, which has since gone."""
        notes = (noted for folder in folders_up(path) for noted in self._work.noted.get(folder, ()))
        copies = (noted.version for noted in notes if noted.version.is_source_old)
        return any(not os.path.lexists(copy.copied_from) for copy in copies)

    def had_made(self, path: str, ts: int, in_git: Set[str]) -> bool:
        """The same for the file as it was at an earlier time, if a call had named it by then."""
        history = list(self._history(path, before=ts))
        span = self._span_of(history[0]) if history else None
        if span is None:
            return False
        return self._is_own(path, Times(span.end, span.end), history, in_git, is_tracked=False)

    def _is_own(
        self, path: str, times: Times, history: list[Noted], in_git: Set[str], is_tracked: bool
    ) -> bool:
        spans = [span for noted in history if (span := self._span_of(noted))]
        for noted in history:
            version, span = noted.version, self._span_of(noted)
            if span and version.is_in_background and (version.is_replaced or not version.times):
                return True
            if not self._is_own_change(times, spans):
                return False
            if version.times is None or (span and span.is_ok and version.is_replaced):
                return True
            if version.blob in in_git:
                return True
            times = version.times  # for a file in a moved folder, those of the folder
        if not self._is_own_change(times, spans):
            # git may hold the text under another id, as it does with other line endings.
            was_listed = any(not noted.call for noted in history)
            is_old = times.changed < (self._observer.session_started or 0)
            return is_tracked and is_old and self._work.is_surveyed and not was_listed
        if is_tracked:
            return self._work.is_surveyed
        birth = born(path) if status_of(path) else None
        if birth is None:
            return self.was_running(times.written)
        return self.was_running(birth) or any(span.start <= birth <= span.end for span in spans)

    def _is_own_change(self, times: Times, spans: list[Span]) -> bool:
        def is_own(ts: int) -> bool:
            return self.was_running(ts) or any(span.start <= ts <= span.end for span in spans)

        # An older text is one that an archive or a copy brought, unless the file is as old.
        is_older = times.written < (self._observer.session_started or 0)
        return is_own(times.changed) and (is_older or is_own(times.written))

    def _span_of(self, noted: Noted) -> Span | None:
        span = self._work.spans.get(noted.call)
        return span if span and span.end else None

    def _history(self, path: str, before: float = float("inf")) -> Iterator[Noted]:
        """The notes on a file, the newest first, under each name that it has had."""
        notes = [
            noted
            for folder in folders_up(path)
            for noted in reversed(self._work.noted.get(folder, ()))
            if noted.ts < before and (folder == path or noted.version.moved_from)
        ]
        for noted in sorted(notes, key=lambda noted: -noted.ts):
            version = noted.version
            if version.moved_from and not self._span_of(noted):
                continue
            yield noted
            if version.moved_from:
                yield from self._history(version.moved_from + path[len(version.path) :], noted.ts)
                return

    def copies_of(self, path: str) -> Iterator[str]:
        """The copies that the session made of a file, and that are still the same as it."""
        for folder in folders_up(path):
            for target in self._work.copies.get(folder, ()):
                copy = target + path[len(folder) :]
                if copy != path and are_same(path, copy):
                    yield copy

    def has_read(self, path: str) -> bool:
        """Whether one call has shown every line of a file since it last changed."""
        status, content = status_of(path), content_of(path, limits.OBSERVED_FILE_BYTES)
        if not status or not content or b"\0" in content:
            return False
        lines = [line.strip() for line in decode_text(content, errors="replace").splitlines()]
        name, changed = os.path.basename(path), Times.of(status).changed
        return any(
            call.ts >= changed and _shows(output, lines) and name in to_json(call.input)
            for call, output in self._outputs
        )

    def has_followed(self, path: str) -> bool:
        """Whether it read a whole file, and has since changed it only with tools for one file."""
        status = status_of(path)
        changed = Times.of(status).changed if status else 0
        for noted in self._history(path):
            version, span = noted.version, self._span_of(noted)
            if span is None:
                continue
            if span.writes_anywhere or not span.start <= changed <= span.end or not version.times:
                return False
            changed = version.times.changed
            if any(changed <= ts <= span.start for ts in self._reads(path, version.size)):
                return True
        return False

    def _reads(self, path: str, size: int) -> Iterator[int]:
        """When a file tool showed as much of a file as it then held."""
        for call, output in self._outputs:
            read = decode(call.tool, call.input)
            if not isinstance(read, Read) or len(output.encode()) < size - 1:
                continue
            if os.path.realpath(os.path.join(call.cwd, read.path)) == path:
                yield call.ts

    @cached_property
    def _outputs(self) -> list[tuple[Call, str]]:
        events = self._observer.session().events if self._work.spans else []
        calls = {event.id: event for event in events if isinstance(event, Call)}
        results = (event for event in events if isinstance(event, Result) and event.output)
        return [(calls[result.call], result.output) for result in results if result.call in calls]


def _shows(output: str, lines: list[str]) -> bool:
    """Whether an output has these lines in order. Each secret that was redacted excuses one."""
    spare, at = output.count(PLACEHOLDER_PREFIX), 0
    for line in filter(None, lines):
        found = output.find(line, at)
        if found >= 0:
            at = found + len(line)
        elif (spare := spare - 1) < 0:
            return False
    return True
