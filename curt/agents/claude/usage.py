"""Token counts, once for each request to the model, however many lines repeat them."""

from collections.abc import Iterator

from msgspec import Struct

from curt.agents.content import counts_of
from curt.model.events import Usage
from curt.support.codec import Json, list_of, object_of, text_of

_UNIQUE_ID_CHARS = 16  # a shorter id is a gateway's, and may recur in the session's other files
_BILLED_APART = ("advisor_message", "compaction")  # iterations that a request's totals leave out


def usage_event(ts: int, id: str | None, model: str | None, usage: object) -> Usage:
    sent, received = counts_of(usage, "input_tokens", "output_tokens")
    read, written = counts_of(usage, "cache_read_input_tokens", "cache_creation_input_tokens")
    (for_an_hour,) = counts_of(object_of(usage).get("cache_creation"), "ephemeral_1h_input_tokens")
    event = Usage(ts, id, model, sent, received, read, written, min(for_an_hour, written))
    if (speed := text_of(object_of(usage).get("speed"))) not in ("", "standard"):
        event.speed = speed
    return event


class _Request(Struct):
    id: str  # of its usage event
    request_id: str  # the transcript's `requestId`, if it has one
    step: int  # how many results and prompts had come before its latest line
    has_output: bool = False


class ModelRequests:
    """The requests of one agent: the main one, or a subagent.

    Each block of a reply is a line with the reply's `message.id`. A gateway may give every reply
    the same one. Then the `requestId` tells them apart or, failing that, the counts do.
    """

    def __init__(self) -> None:
        self._step = 0
        self._latest: dict[str, _Request] = {}  # by message id
        self._by_mark: dict[object, _Request] = {}  # by message id and mark
        self._usage: dict[str, Usage] = {}

    def advance(self) -> None:
        """Note a result or a prompt. No request follows another without one."""
        self._step += 1

    def identify(self, line: Json) -> str:
        """The id of the request that an assistant line came from."""
        message = object_of(line.get("message"))
        uuid = text_of(line.get("uuid"))
        message_id = text_of(message.get("id")) or uuid
        request_id = text_of(line.get("requestId"))
        counts = usage_event(0, None, None, message.get("usage"))
        # The mark tells apart the requests that share a message id.
        mark: object = counts.output_tokens
        if request_id:
            mark = request_id
        elif any(_sent(counts)):
            mark = _sent(counts)
        latest = self._latest.get(message_id)
        request = self._by_mark.get((message_id, mark))
        if request is None and latest and self._continues(latest, request_id):
            request = latest
        if request is None:
            may_recur = latest or (line.get("isSidechain") and len(message_id) < _UNIQUE_ID_CHARS)
            id = f"{message_id}:{request_id or uuid or self._step}" if may_recur else message_id
            request = _Request(id, request_id, self._step)
        request.step = self._step
        request.has_output |= counts.output_tokens > 0
        self._latest[message_id] = request
        if mark:
            self._by_mark[message_id, mark] = request
        return request.id

    def _continues(self, latest: _Request, request_id: str) -> bool:
        """Whether a line with this `requestId` is more of the latest request."""
        if request_id and latest.request_id:
            return request_id == latest.request_id
        # A call can end while its reply still streams, and before the reply's counts are in.
        return latest.step == self._step or not latest.has_output

    def count(self, id: str, message: Json, ts: int) -> Iterator[Usage]:
        """The usage that is new in this line. What was yielded before is updated in place."""
        if not isinstance(usage := message.get("usage"), dict):
            return
        model = text_of(message.get("model")) or None
        yield from self._once(id, usage_event(ts, id, model, usage))
        for number, part in enumerate(map(object_of, list_of(usage.get("iterations")))):
            if part.get("type") in _BILLED_APART:
                part_id = f"{id}#{number}"
                part_model = text_of(part.get("model")) or model
                speed = {"speed": usage.get("speed")} if part_model == model else {}
                yield from self._once(part_id, usage_event(ts, part_id, part_model, speed | part))

    def _once(self, id: str, usage: Usage) -> Iterator[Usage]:
        """Yield the usage if its id is new. Otherwise update the event that has that id."""
        known = self._usage.setdefault(id, usage)
        if known is usage:
            yield usage
            return
        known.ts = usage.ts
        known.speed = usage.speed or known.speed
        known.output_tokens = max(known.output_tokens, usage.output_tokens)
        if any(_sent(usage)):  # together, since a later line may move tokens to the cache's count
            known.input_tokens, known.cache_read_tokens, known.cache_write_tokens = _sent(usage)
            known.cache_write_1h_tokens = usage.cache_write_1h_tokens


def _sent(usage: Usage) -> tuple[int, int, int]:
    """The counts of input tokens: fresh, read from the cache, and written to it."""
    return usage.input_tokens, usage.cache_read_tokens, usage.cache_write_tokens
