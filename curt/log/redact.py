"""Make an event fit to store: secrets become placeholders, and long outputs are cut."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import msgspec

from curt import events
from curt.codec import hash_bytes
from curt.events import Event, PolicySource
from curt.log.secrets import PLACEHOLDER_PREFIX, find_secrets

OUTPUT_BYTES = 64 * 1024

AnyEvent = TypeVar("AnyEvent", bound=Event)

# Every field that can hold what an agent or a person wrote. Ids are left alone: they join events.
_FREE_TEXT: dict[type[Event], tuple[str, ...]] = {
    events.Message: ("text",),
    events.Call: ("input", "cwd", "links"),
    events.Result: ("output", "input", "detail"),
    events.Note: ("data",),
    events.Verdict: ("reason", "input"),
    events.Policy: ("sources",),
    events.Unknown: ("data",),
}


class Redactor:
    """`key` is asked for only once a secret turns up."""

    def __init__(self, key: Callable[[], bytes]) -> None:
        self._fetch_key = key

    def event(self, event: AnyEvent) -> AnyEvent:
        fields = _FREE_TEXT.get(type(event), ())
        changes = {name: self.value(getattr(event, name)) for name in fields}
        if isinstance(event, events.Result):
            changes |= _cut(changes["output"])  # after redaction, so no cut splits a secret
        return msgspec.structs.replace(event, **changes)

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.text(name): self._field(name, item) for name, item in value.items()}
        if isinstance(value, PolicySource):
            return msgspec.structs.replace(value, text=self.text(value.text))
        return value

    def text(self, text: str) -> str:
        pieces, position = [], 0
        for start, end, kind in find_secrets(text):
            pieces += [text[position:start], self._placeholder(kind, text[start:end])]
            position = end
        return "".join([*pieces, text[position:]]) if pieces else text

    def _field(self, name: str, value: Any) -> Any:
        """In `{"password": "..."}` only the key shows that the value is a secret."""
        value = self.value(value)
        if not isinstance(value, str) or len(value) > 500 or "\n" in value:
            return value
        quote = "'" if '"' in value else '"'
        opening = f"{name}: {quote}"
        redacted = self.text(opening + value + quote)
        return redacted[len(opening) : -1] if redacted.startswith(opening) else value

    def _placeholder(self, kind: str, secret: str) -> str:
        """Letters, digits and hyphens only, so that it is one word to a shell and in a URL."""
        from hashlib import blake2b  # slow to load, and most hook runs see no secret

        mark = blake2b(secret.encode(), key=self._key, digest_size=6).hexdigest()
        return f"{PLACEHOLDER_PREFIX}{kind}-{mark}"

    @cached_property
    def _key(self) -> bytes:
        return self._fetch_key()[:64]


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
