"""Make an event fit to store: secrets become placeholders, and long outputs are cut."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from curt.errors import CurtError, LimitError
from curt.model import events
from curt.model.events import Event, PolicySource
from curt.redaction.detectors import PLACEHOLDER_PREFIX
from curt.redaction.secrets import Secret, find_secrets, merged, placeholder_spans
from curt.support import limits
from curt.support.codec import Json, hash_bytes, text_of, to_json

OUTPUT_BYTES = 64 * 1024
AnyEvent = TypeVar("AnyEvent", bound=Event)

_NAME = "\0"  # the label of a text that is itself a field's name
_NOT_KEPT = "[curt kept no output"
_ECHOING = ("output", "detail", "reason")
_SHORTEST_ECHO, _MOST_ECHOES = 6, 100
# Every field that can hold what an agent or a person wrote. Ids are left alone: they join events.
_FREE_TEXT: dict[type[Event], tuple[str, ...]] = {
    events.End: ("reason",),
    events.Message: ("text",),
    events.Call: ("input", "cwd", "links"),
    events.Result: ("input", "output", "detail"),
    events.Note: ("data",),
    events.VerdictEvent: ("input", "reason"),
    events.PolicyEvent: ("sources",),
    events.Unknown: ("data",),
}


class Redaction(Struct, frozen=True, forbid_unknown_fields=True):
    """A store's settings, which hold for every way into it."""

    enabled: bool = True
    patterns: tuple[str, ...] = ()
    outputs: bool = True


def check_pattern(pattern: str) -> str:
    """The pattern may be a secret itself, so no error repeats it."""
    try:
        if re.search(pattern, ""):
            raise CurtError("the pattern matches the empty text, so it would match anywhere")
    except (re.error, OverflowError, RecursionError) as error:
        raise CurtError(f"bad pattern: {error}", "this is Python's regex syntax") from None
    return pattern


class Redactor:
    """`key` is asked for only once a secret turns up. `count` is how many have."""

    def __init__(self, key: Callable[[], bytes], settings: Redaction = Redaction()) -> None:  # noqa: B008
        self.count = 0
        self.is_only_copy = False  # if so, text that cannot be checked is an error, and is not lost
        self._fetch_key = key
        self._settings = settings
        # A result or a verdict may repeat its call's secret, without what gave it away there.
        self._by_call: dict[str, dict[str, str]] = {}
        self._known: dict[str, str] = {}
        self._found: dict[str, str] = {}

    def event(self, event: AnyEvent) -> AnyEvent:
        call = event.id if isinstance(event, events.Call) else getattr(event, "call", None) or ""
        own = {name: getattr(event, name) for name in _FREE_TEXT.get(type(event), ())}
        changes = self.fields(own, call)
        if isinstance(event, events.Result):
            changes |= _cut(changes["output"])  # after redaction, so no cut splits a secret
        return msgspec.structs.replace(event, **changes)

    def fields(self, fields: Json, call: str) -> Json:
        """The fields of an event that is about this call, or about none."""
        if not self._settings.patterns:
            return self._fields(fields, call)
        from curt.support import regexes

        return regexes.sharing_one_limit(self._fields, fields, call)

    def _fields(self, fields: Json, call: str) -> Json:
        clean = {}
        for name, value in fields.items():
            self._found, self._known = {}, self._by_call.get(call, {}) if name in _ECHOING else {}
            clean[name] = self.value(value)
            if call and self._found and name == "input":
                self._by_call[call] = dict(islice(self._found.items(), _MOST_ECHOES))
        self._found, self._known = {}, {}
        return clean if self._settings.outputs else clean | self._without_output(clean)

    def value(self, value: Any, depth: int = 0, label: str = "") -> Any:
        if isinstance(value, str):
            return self.text(value, label)
        if depth > limits.NESTING and isinstance(value, list | dict):
            return self.text(_flattened(value))
        if isinstance(value, list):  # in `["--password", "..."]` the option is the label
            before = (each if text_of(each)[:2] == "--" else label for each in [label, *value])
            return [
                self.value(item, depth + 1, own) for item, own in zip(value, before, strict=False)
            ]
        if isinstance(value, dict):
            return {self.text(k, _NAME): self.value(v, depth + 1, k) for k, v in value.items()}
        if isinstance(value, PolicySource):
            return msgspec.structs.replace(value, text=self.text(value.text))
        return value

    def text(self, text: str, label: str = "") -> str:
        """`label` is the name of the field that holds the text, which may be what gives it away."""
        if not self._settings.enabled:
            return text
        found = find_secrets(text, label)
        if self._known or self._settings.patterns:
            found = merged([*found, *self._others(text, label)])
        pieces, position = [], 0
        for start, end, kind in found:
            secret = text[start:end]
            pieces += [text[position:start], f"{PLACEHOLDER_PREFIX}{kind}-{self._mark(secret)}"]
            position, self.count = end, self.count + 1
            if len(secret) >= _SHORTEST_ECHO:
                self._found[secret] = kind
        return "".join([*pieces, text[position:]]) if pieces else text

    def _others(self, text: str, label: str) -> Iterator[Secret]:
        """Repeats of known secrets, and what the user's patterns match, outside placeholders."""
        taken = placeholder_spans(text)
        for secret in (*self._repeats(text), *self._custom(text, label)):
            start = secret.start
            for low, high in taken:
                if low < secret.end and high > start:
                    yield from [secret._replace(start=start, end=low)] * (start < low)
                    start = high
            yield from [secret._replace(start=start)] * (start < secret.end)

    def _repeats(self, text: str) -> Iterator[Secret]:
        for secret, kind in self._known.items():
            end = 0
            while (start := text.find(secret, end)) >= 0:
                end = start + len(secret)
                if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
                    yield Secret(start, end, kind)

    def _custom(self, text: str, label: str) -> Iterator[Secret]:
        for pattern in self._settings.patterns:
            from curt.support import regexes

            try:
                spans = regexes.spans(pattern, text)
                yield from (Secret(start, end, "custom") for start, end in spans)
            except LimitError:
                if self.is_only_copy:
                    raise LimitError(
                        "a pattern is too slow on it", "make it more specific"
                    ) from None
                if label != _NAME:
                    yield Secret(0, len(text), "unchecked")  # it must not let a secret through

    def _without_output(self, fields: Json) -> Json:
        """A keyed hash stays, so that the loop guard and diff can still tell two outputs apart."""
        output, data, detail = (
            text_of(fields.get("output")),
            fields.get("data"),
            fields.get("detail"),
        )
        changes: Json = {}
        if output and not output.startswith(_NOT_KEPT):
            changes["output"] = f"{_NOT_KEPT}: {len(output):,} characters, {self._mark(output)}]"
        if isinstance(data, dict):
            changes["data"] = {k: v for k, v in data.items() if k != "tool_response"}
        if isinstance(detail, dict):
            changes["detail"] = {
                k: v for k, v in detail.items() if k.endswith("Id") or isinstance(v, int)
            }
        return changes

    def _mark(self, secret: str) -> str:
        """Letters and digits only, so that a placeholder is one word to a shell and in a URL."""
        from hashlib import blake2b  # slow to load, and most hook runs see no secret

        return blake2b(secret.encode(), key=self._key, digest_size=6).hexdigest()

    @cached_property
    def _key(self) -> bytes:
        return self._fetch_key()[:64]


def _flattened(value: object) -> str:
    try:
        return to_json(value)
    except RecursionError:
        return "[curt cut this: it is nested too deeply]"


def _cut(output: str) -> dict[str, Any]:
    data = output.encode()
    if len(data) <= OUTPUT_BYTES:
        return {}
    half = OUTPUT_BYTES // 2 - 32  # room for the marker, so that a cut output is never cut again
    head, tail = (part.decode(errors="ignore") for part in (data[:half], data[-half:]))
    return {
        "output": f"{head}\n[curt cut {len(data) - 2 * half} bytes]\n{tail}",
        "length": len(data),
        "sha256": hash_bytes(data).hex(),
    }
