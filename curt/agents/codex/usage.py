"""Each model request's tokens once, from the two kinds of line that report them."""

from typing import Literal, NamedTuple

from curt.agents.content import counts_of
from curt.model.events import Usage
from curt.support.codec import Json, object_of


class _Tokens(NamedTuple):
    sent: int = 0
    received: int = 0
    read: int = 0  # from the cache
    written: int = 0  # to the cache

    @classmethod
    def of(cls, usage: object) -> "_Tokens":
        names = ("input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens")
        return cls(*counts_of(usage, *names))

    def minus(self, other: "_Tokens") -> "_Tokens":
        return _Tokens(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))


class _Report(NamedTuple):
    kind: Literal["count", "record"]
    request: _Tokens
    total: _Tokens


class UsageCounter:
    """Pairs each `token_usage_record` with the `token_count` that repeats it.

    A request's id is made from the running total in `token_count`, which a copy of the history
    has too. That total leaves out compactions, so the records' total runs ahead of it.
    """

    def __init__(self) -> None:
        self._seen: set[object] = set()
        self._ids: set[str] = set()
        self._unpaired: _Report | None = None
        self._count_total = _Tokens()
        self._correction = _Tokens()  # what the records' total is ahead by

    def count(self, line: Json, ts: int, model: str | None) -> Usage | None:
        """The usage in a `token_count` line, unless it has been counted."""
        info = object_of(line.get("info"))
        given = info.get("total_token_usage") or info.get("last_token_usage")
        if not given:
            return None
        total = _Tokens.of(given)
        last = info.get("last_token_usage")
        request = _Tokens.of(last) if last else total.minus(self._count_total)
        self._count_total = total
        if not self._is_new(total, _Report("count", request, total)):
            return None
        return self._usage(request, total, given, ts, model)

    def record(self, line: Json, ts: int, model: str | None) -> Usage | None:
        """The usage in a `token_usage_record` line, unless it has been counted."""
        given = line.get("thread_token_usage") or line.get("usage")
        request = _Tokens.of(line.get("usage"))
        total = _Tokens.of(given)
        key = (str(line.get("response_id")), total)
        if not self._is_new(key, _Report("record", request, total)):
            return None
        return self._usage(request, total.minus(self._correction), given, ts, model)

    def compacted(self) -> None:
        """Note a compaction. Its record has no `token_count`, so the totals move apart."""
        last = self._unpaired
        if last and last.kind == "record" and any(self._count_total):
            self._correction = last.total.minus(self._count_total)

    def _is_new(self, key: object, report: _Report) -> bool:
        """Whether a report is the first of its request. The second updates the correction."""
        if key in self._seen or max(report.request.sent, report.request.received) <= 0:
            return False
        self._seen.add(key)
        twin, self._unpaired = self._unpaired, report
        if not twin or twin.kind == report.kind or twin.request[:2] != report.request[:2]:
            return True
        self._unpaired = None
        record, count = (twin, report) if twin.kind == "record" else (report, twin)
        self._correction = record.total.minus(count.total)
        return False

    def _usage(
        self, request: _Tokens, total: _Tokens, given: object, ts: int, model: str | None
    ) -> Usage:
        cached = total.read if "cached_input_tokens" in object_of(given) else None
        id = f"total-{total.sent}-{total.received}-{cached}"
        if id in self._ids:
            id += f"#{len(self._ids)}"
        self._ids.add(id)
        fresh = max(request.sent - request.read - request.written, 0)
        return Usage(ts, id, model, fresh, request.received, request.read, request.written)
