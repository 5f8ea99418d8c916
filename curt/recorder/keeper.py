"""Keeps copies before a call that may change files, and notes afterwards what it changed.

Copying is done with the log unlocked. docs/reference/copies.md says what is kept.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from curt.model.calls import Edit, Patch, Write
from curt.model.events import Call, Changed, Header, Kept, Result, Start
from curt.model.files import FileChange, FileState
from curt.model.observations import UNCOMMITTED
from curt.model.profiles import decode, went_to_background
from curt.model.site import Site, is_within
from curt.recorder.disk.differences import Differences
from curt.recorder.disk.reach import Named, Reach
from curt.recorder.disk.snapshot import Look, Snapshot
from curt.recorder.disk.versions import Version
from curt.recorder.observe import MachineObserver, observe
from curt.recorder.plain import only_reads
from curt.store import checkpoint
from curt.store.copier import CREDENTIALS, MISSING, TOO_LARGE, Copier
from curt.store.recording import Recording, recording
from curt.store.store import Store
from curt.support import limits

_LONG_CALL_MS = 10_000  # time enough for the person to save a file, with any wait for approval
_MOST_SPANS = 100
_BY_DESIGN = ("", CREDENTIALS, MISSING, TOO_LARGE)  # reasons for no copy that are not failures


class Span(Struct, array_like=True):
    """A call that may change files, while it runs or overlaps one that does."""

    start: int
    tops: list[str]  # the checkouts in which it could change any file
    aims: list[Named]  # what it says that it will change
    is_file_tool: bool = False
    end: int = 0  # 0 while it runs
    left: dict[str, str] = {}  # the content that it left in each file that it changed

    def aims_at(self, path: str) -> bool:
        return any(
            fnmatchcase(path, f"{aim.path.replace('**/', '*')}*")
            if aim.is_glob
            else is_within(path, aim.path)
            for aim in self.aims
        )

    def reaches(self, path: str) -> bool:
        return self.aims_at(path) or any(is_within(path, top) for top in self.tops)


class PriorWork(Struct):
    """The uncommitted work from before the session. It stays that through edits and moves."""

    paths: set[str] = set()
    copies: set[str] = set()  # by which it is known when it comes back, as from a stash

    def mark(self, look: Look, session_started: int) -> None:
        self._forget_committed(look)
        for path, seen in look.snapshot.files.items():
            if seen is None or path in look.maybe_output:
                continue
            is_old = seen.changed_ns // 10**6 < session_started
            if is_old and path not in self.paths and look.is_committed(path) is False:
                self.paths.add(path)
            if path in self.paths:
                seen.state = replace(seen.state, is_prior_work=True)
                if seen.state.copy and seen.state.size:
                    self.copies.add(seen.state.copy)

    def follow(self, changes: list[FileChange], look: Look) -> None:
        for change in changes:
            if change.after is None:
                self.paths.discard(change.path)
            elif change.after.copy in self.copies:
                self.paths.add(change.path)
        self._forget_committed(look)

    def _forget_committed(self, look: Look) -> None:
        if look.statuses:
            self.paths = {path for path in self.paths if not look.is_committed(path)}


class Watch(Struct):
    """What a session's looks have in common. It is read and saved under the log's lock."""

    latest: str = ""  # the call of the last `Kept` event that `listed` includes
    listed: dict[str, FileState] = {}
    prior: PriorWork = msgspec.field(default_factory=PriorWork)
    spans: dict[str, Span] = {}
    warned: set[str] = set()

    @classmethod
    def from_log(cls, log: Recording) -> "Watch":
        watch = cls(log.ledger.last_kept)
        for event in log.read().events:
            if isinstance(event, Kept):
                event.apply_to(watch.listed)
            elif isinstance(event, Start) and not watch.listed:
                watch.prior.paths.update(_uncommitted_at(event, log.header.ts))
        watch.prior.paths.update(p for p, state in watch.listed.items() if state.is_prior_work)
        return watch

    def warning(self, gap: str, states: Sequence[FileState | None]) -> str:
        """What to tell the person of a failure. They hear of each kind once."""
        failures = (state.not_kept for state in states if state)
        reasons = [reason for reason in (gap, *failures) if reason not in _BY_DESIGN]
        new = next((reason for reason in reasons if reason not in self.warned), "")
        self.warned.add(new)
        return new and f"some files have no copy from which to restore them: {new}"


class Keeper:
    """Works for one payload. Its methods return a warning for the person, or nothing."""

    def __init__(self, store: Store, header: Header, environment: Mapping[str, str]) -> None:
        self._store = store
        self._header = header
        self._site = Site.recorded(header)
        self._environment = environment
        self._now = header.ts  # the payload's

    def before(self, call: Call, observer: MachineObserver | None) -> str:
        """`observer` is the one that has looked at the call, if any has."""
        if not os.path.isdir(self._site.project):  # the session is on another machine
            return ""
        if observer is None:
            observer = MachineObserver(self._site, self._environment)
            observe(call, observer)
            if only_reads(call.tool, observer.actions):
                return ""
        is_file_tool = isinstance(decode(call.tool, call.input), Write | Edit | Patch)
        folders = [call.cwd, self._site.project]
        reach = Reach.of(observer.actions, [] if is_file_tool else folders)
        with self._looking(observer) as look:
            snapshot = look.before(reach)
        if not snapshot.roots and not snapshot.gap:
            return ""
        with self._watching() as (log, watch):
            if call.id in watch.spans:  # another hook was quicker
                return ""
            watch.prior.mark(look, log.header.ts)
            checkpoint.save_value(log.snapshot_path(call.id), snapshot)
            aims = [*snapshot.named, *map(Named, filter(snapshot.top_of, reach.discarded))]
            watch.spans[call.id] = Span(self._now, list(snapshot.repositories), aims, is_file_tool)
            files = {path: seen.state for path, seen in snapshot.files.items() if seen}
            kept = Kept(self._now, call.id, snapshot.roots, gap=snapshot.gap)
            kept.files = {p: state for p, state in files.items() if watch.listed.get(p) != state}
            kept.dropped = [p for p in watch.listed if p not in files and kept.covers(p)]
            project = self._site.project
            kept.project = look.disk.project if look.disk.project != project else ""
            log.add(kept)
            kept.apply_to(watch.listed)
            watch.latest = call.id
            return watch.warning(snapshot.gap, list(files.values()))

    def after(self, result: Result, is_late: bool) -> str:
        """`is_late` says that the call ended at some time before this payload."""
        saved = self._store.snapshot_path(self._header.session, result.call)
        before = checkpoint.load_value(saved, Snapshot)
        if before is None or result.outcome == "refused":
            _remove(saved)
            return ""
        with self._looking(MachineObserver(self._site, self._environment)) as look:
            changes = Differences(before, look).changes()
        with self._watching() as (log, watch):
            span = watch.spans.get(result.call) or Span(before.ts, [], before.named)
            if span.end:  # another hook was quicker
                return ""
            others = _overlapping(span, watch, log, self._now)
            watch.prior.follow(changes, look)
            changes = list(_attributed(changes, span, others, is_late, self._now))
            span.left = {change.path: _content(change.after) for change in changes}
            if is_late or not went_to_background(result.detail):
                span.end = self._now
                _remove(saved)
            has_no_file = not any([*before.files.values(), *look.snapshot.files.values()])
            if span.is_file_tool and result.outcome == "ok" and has_no_file:
                return ""  # the tools work on a disk of their own, so this one tells nothing
            gap = look.snapshot.gap or before.gap
            log.add(Changed(self._now, result.call, sorted(changes, key=lambda c: c.path), gap))
            return watch.warning(gap, [change.after for change in changes])

    @contextmanager
    def _looking(self, observer: MachineObserver) -> Iterator[Look]:
        session = self._header.session
        with Copier(self._store, session, limits.KEEPING_SECONDS) as copier:
            yield Look(observer, copier, self._store, session, self._now)

    @contextmanager
    def _watching(self) -> Iterator[tuple[Recording, Watch]]:
        with recording(self._store, self._header) as log:
            path = log.cache_path("watch")
            watch = checkpoint.load_value(path, Watch)
            if watch is None or watch.latest != log.ledger.last_kept:
                watch = Watch.from_log(log)
            yield log, watch
            log.flush()
            watch.spans = dict(list(watch.spans.items())[-_MOST_SPANS:])
            checkpoint.save_value(path, watch)


def _uncommitted_at(start: Start, session_started: int) -> Iterator[str]:
    for found in start.observed:
        if found.kind == UNCOMMITTED and found.value:
            for version in msgspec.convert(found.value, list[Version]):
                if version.times and version.times.changed < session_started:
                    yield version.path


def _overlapping(span: Span, watch: Watch, log: Recording, now: int) -> list[Span]:
    """The other calls that ran at some time during this one. Those long past are forgotten."""
    for call, other in list(watch.spans.items()):
        if other is not span and not other.end and not os.path.exists(log.snapshot_path(call)):
            del watch.spans[call]  # it was refused
    first = min((each.start for each in watch.spans.values() if not each.end), default=now)
    for other in watch.spans.values():
        if other.end and other.end < first:
            other.tops, other.aims, other.left = [], [], {}
    others = (other for other in watch.spans.values() if other is not span)
    return [other for other in others if (other.end or now) > span.start]


def _attributed(
    changes: list[FileChange], span: Span, others: list[Span], is_late: bool, now: int
) -> Iterator[FileChange]:
    """Leave out what another call surely did, and mark what someone else may have done."""
    for change in changes:
        path = change.path
        makers = [other for other in others if other.left.get(path) == _content(change.after)]
        if makers and is_late and span.left.get(path) != _content(change.after):
            continue
        if span.aims_at(path):
            is_shared = any(other.aims_at(path) for other in others)
            yield replace(change, also_by="call") if is_shared else change
        elif any(other.aims_at(path) for other in makers):
            continue
        elif any(other.reaches(path) for other in others):
            yield replace(change, also_by="call")
        else:
            yield replace(change, also_by="person") if now - span.start > _LONG_CALL_MS else change


def _content(state: FileState | None) -> str:
    return (state.copy or state.blob or state.not_kept) if state else ""


def _remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
