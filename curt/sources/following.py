"""`curt show --follow`: a session's timeline as its log grows."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from curt.errors import CurtError
from curt.log.follow import Follower
from curt.log.read import decode_lines, is_log, session_from
from curt.model import events
from curt.model.session import Session
from curt.model.site import Site
from curt.model.summary import CallInfo, MessageInfo, StopInfo, describe_call, describe_stop, moment
from curt.model.timeline import RecordedCall, RecordedMessage, RecordedStop, TimelineItem
from curt.sources.locate import locate
from curt.store.store import Store
from curt.support.codec import Json


class NoteInfo(Struct):
    """Something that befell the session or its log, such as `end`, `resume` or `corrected`."""

    ts: datetime | None
    name: str


class News(NamedTuple):
    """An `update` is a call that was told of before, as it stands now."""

    type: Literal["call", "update", "message", "stop", "note"]
    record: CallInfo | MessageInfo | StopInfo | NoteInfo
    is_open: bool = False  # a call with no result yet

    def as_json(self) -> Json:
        return {"type": self.type, **asdict(self.record)}


class LiveTimeline:
    """Tells each thing once, however the log is repacked or corrected."""

    def __init__(self, name: str, store: Store, report: Callable[[str], None]) -> None:
        path = None if os.path.isdir(name) else locate([name], store)[0].path
        if path is None or not is_log(path):
            hint = "`curt init` records sessions as they happen, and `last` names the latest"
            raise CurtError(f"only a curt log can be followed, and {name} is not one", hint)
        self._follower = Follower(path)
        self._report = report
        self._log: list[events.Event] = []
        self._calls: dict[str, tuple[object, ...]] = {}  # by id: how it stood when last told of
        self._told: Counter[Hashable] = Counter()

    def news(self) -> list[News]:
        """What there is to tell since last time. It never waits."""
        path = self._follower.path
        try:
            growth = self._follower.growth()
        except FileNotFoundError:
            raise CurtError(f"{path} has been removed") from None
        if growth is None:
            return []
        added, problems = decode_lines(growth.lines, path)
        for problem in (*growth.problems, *problems):
            self._report(f"{path}: {problem}")
        self._log = [*self._log, *added] if growth.start else added
        return list(self._untold(session_from(self._log, path)))

    def _untold(self, session: Session) -> Iterator[News]:
        site = Site.of(session.project)
        seen: Counter[Hashable] = Counter()
        for item in session.numbered_timeline:
            if isinstance(item, RecordedCall):
                before = self._calls.get(item.id)
                now = self._calls[item.id] = (item.n, item.event, item.result, item.verdict)
                if now != before:
                    info = describe_call(item, site)
                    yield News("update" if before else "call", info, is_open=item.result is None)
            elif news := _news_of(item):
                key = _key(news)
                seen[key] += 1
                if seen[key] > self._told[key]:
                    self._told[key] += 1
                    yield news


def _news_of(item: TimelineItem) -> News | None:
    match item:
        case RecordedStop() if item.verdict:
            return News("stop", describe_stop(item))
        case RecordedMessage(event=message):
            info = MessageInfo(moment(message.ts), message.role, message.text, message.subagent)
            return News("message", info)
        case events.Note() if item.origin == "curt" or item.name == events.STUB:
            name = item.name
        case events.Start() if item.source:
            name = item.source
        case events.End():
            name = "end"
        case _:
            return None
    return News("note", NoteInfo(moment(item.ts), name))


def _key(news: News) -> Hashable:
    """Without the time, which an import may correct."""
    return news.type, *(value for name, value in asdict(news.record).items() if name != "ts")
