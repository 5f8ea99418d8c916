"""Make an event fit to store: secrets become placeholders, and long outputs are cut."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from hashlib import blake2b
from itertools import islice
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from curt.errors import CurtError, LimitError
from curt.model import events
from curt.model.events import NOT_KEPT, PLACEHOLDER_PREFIX, Event, PolicySource
from curt.model.files import FileChange
from curt.model.observations import TEXT, TEXT_NOT_KEPT, Observation
from curt.redaction import kubernetes
from curt.redaction.colour import Uncoloured, codes_in
from curt.redaction.secrets import Secret, find_secrets, merged, outside_placeholders
from curt.support import limits, regexes
from curt.support.codec import Json, hash_bytes, list_of, object_of, text_of, to_json

OUTPUT_BYTES = 64 * 1024
AnyEvent = TypeVar("AnyEvent", bound=Event)

# The fields that join events and give them their meaning. Every other field is redacted.
_IDS = {"id", "call", "session", "parent", "subagent", "policy", "hash", "sha256"}
_KEYWORDS = {"type", "tool", "origin", "role", "outcome", "name", "mode", "action", "names"}
_NEVER_REDACTED = _IDS | _KEYWORDS | {"agent", "platform", "curt"}

# These may repeat a secret from their call's input, without the context that revealed it there.
_ECHOING_FIELDS = ("output", "detail", "reason", "before")
_SHORTEST_ECHO = 6
_MOST_ECHOES = 100

_KEY_LABEL = "\0"  # the label of a text that is itself the key of a field
_NAMING_KEYS = ("name", "Name", "key", "Key")


class Redaction(Struct, frozen=True, forbid_unknown_fields=True):
    """A store's settings, which hold for every way into it."""

    enabled: bool = True
    patterns: tuple[str, ...] = ()
    outputs: bool = True
    copies: bool = True
    copy_file_mb: Annotated[int, Meta(ge=1, le=200)] = 20
    copy_total_mb: Annotated[int, Meta(ge=16, le=1_000_000)] = 1024
    copy_days: Annotated[int, Meta(ge=1, le=10_000)] = 14

    @property
    def keeps_copies(self) -> bool:
        return self.copies and self.outputs


def check_pattern(pattern: str) -> str:
    """Refuse a bad pattern. It may be a secret itself, so no error repeats it."""
    try:
        if re.search(pattern, ""):
            raise CurtError("the pattern matches the empty text, so it would match anywhere")
    except (re.error, OverflowError, RecursionError) as error:
        raise CurtError(f"bad pattern: {error}", "this is Python's regex syntax") from None
    return pattern


class Redactor:
    """Replaces secrets with placeholders, and counts them in `count`.

    `key` is called only once a secret turns up. Text on which a pattern times out is replaced
    whole, unless the redactor is `strict`: then that is an error.
    """

    def __init__(
        self, key: Callable[[], bytes], settings: Redaction | None = None, *, strict: bool = False
    ) -> None:
        self.count = 0
        self._fetch_key = key
        self._settings = settings or Redaction()
        self._strict = strict
        # Each of these maps secrets to their kinds.
        self._input_secrets: dict[str, dict[str, str]] = {}  # by call
        self._echoes: dict[str, str] = {}  # to look for in the current field
        self._found: dict[str, str] = {}  # in the current field

    def event(self, event: AnyEvent) -> AnyEvent:
        fields = msgspec.structs.asdict(event)
        if observed := fields.get("observed"):
            fields["observed"] = msgspec.to_builtins(observed)
        changes = self.changes(fields)
        if observed:
            changes["observed"] = msgspec.convert(changes["observed"], list[Observation])
        if isinstance(event, events.Changed) and event.changes:
            changes["changes"] = msgspec.convert(changes["changes"], list[FileChange])
        if isinstance(event, events.Result):
            # After redaction, so that no cut splits a secret.
            changes |= _cut(changes.get("output", event.output))
            changes |= _cut_before(changes.get("before", event.before) or "")
        return msgspec.structs.replace(event, **changes)

    def changes(self, fields: Json) -> Json:
        """The new values for the text among an event's fields."""
        clean: Json = regexes.sharing_one_limit(self._redact_fields, fields)
        return clean if self._settings.outputs else clean | self._without_output(clean)

    def _redact_fields(self, fields: Json) -> Json:
        call = str(fields.get("call") or fields.get("id") or "")
        names = [
            name
            for name, value in fields.items()
            if value and name not in _NEVER_REDACTED and not isinstance(value, int)
        ]
        special: dict[str, Callable[[Any], Any]] = {
            "observed": self._observations,
            "files": self._kept_files,
            "changes": self._changed_files,
        }
        clean = {}
        for name in sorted(names, key=lambda name: name in _ECHOING_FIELDS):  # echoes come last
            self._found = {}
            self._echoes = self._input_secrets.get(call, {}) if name in _ECHOING_FIELDS else {}
            clean[name] = special.get(name, self.value)(fields[name])
            if call and self._found and name in ("input", "observed"):
                found = self._input_secrets.get(call, {}) | self._found
                self._input_secrets[call] = dict(islice(found.items(), _MOST_ECHOES))
        self._echoes = {}
        return clean

    def _observations(self, observed: Any) -> list[Json]:
        """Redact what the hook looked up. `kind` and `same_as` give the rest its meaning."""
        return [
            {
                name: field if name in ("kind", "same_as") else self.value(field)
                for name, field in object_of(found).items()
            }
            for found in list_of(observed)
        ]

    def _kept_files(self, files: Any) -> Any:
        """Redact only the paths, since a pattern could match the id of a copy."""
        if not isinstance(files, dict):
            return self.value(files)
        return {self.text(path): state for path, state in files.items()}

    def _changed_files(self, changes: Any) -> Any:
        listed = msgspec.to_builtins(changes)
        if not isinstance(listed, list) or not all("path" in object_of(each) for each in listed):
            return self.value(changes)
        return [change | {"path": self.value(change["path"])} for change in listed]

    def value(self, value: Any, depth: int = 0, label: str = "") -> Any:
        """Redact every text inside a field's value, the keys of objects among them."""
        if isinstance(value, str):
            return self.text(value, label)
        if depth > limits.NESTING and isinstance(value, list | dict):
            return self.text(_flattened(value))
        if isinstance(value, list):
            # In `["--password", "..."]`, the option labels the item after it.
            items = []
            item_label = label
            for item in value:
                items.append(self.value(item, depth + 1, item_label))
                item_label = item if text_of(item).startswith("--") else label
            return items
        if isinstance(value, dict):
            return {
                self.text(key, _KEY_LABEL): self.value(field, depth + 1, _label(key, value, label))
                for key, field in value.items()
            }
        if isinstance(value, PolicySource):
            return replace(
                value,
                name=self.text(value.name),
                text=self.text(value.text),
                scopes=tuple(map(self.text, value.scopes)),
                includes=tuple(map(self.value, value.includes)),
            )
        return value

    def text(self, text: str, label: str = "") -> str:
        """Redact one text. `label` is the name of its field, which may mark it as a secret."""
        if not self._settings.enabled:
            return text
        pieces = []
        position = 0
        for start, end, kind in self._secrets_in(text, label):
            secret = Uncoloured(text[start:end]).text
            placeholder = f"{PLACEHOLDER_PREFIX}{kind}-{self._hash(secret)}"
            pieces += [text[position:start], placeholder, codes_in(text[start:end])]
            position = end
            self.count += 1
            if len(secret) >= _SHORTEST_ECHO:
                self._found[secret] = kind
        return "".join([*pieces, text[position:]])

    def secrets(self, text: str, label: str = "") -> dict[str, str]:
        """The secrets in a text, by the placeholders that would stand for them."""
        found = ((text[start:end], kind) for start, end, kind in self._secrets_in(text, label))
        return {
            f"{PLACEHOLDER_PREFIX}{kind}-{self._hash(secret)}": secret for secret, kind in found
        }

    def hidden(self, secret: str) -> str:
        """The placeholder for a text that is known to be a secret."""
        if not self._settings.enabled:
            return secret
        self.count += 1
        return f"{PLACEHOLDER_PREFIX}secret-{self._hash(secret)}"

    def _secrets_in(self, text: str, label: str) -> list[Secret]:
        plain = Uncoloured(text)
        found = find_secrets(plain.text, label)
        if self._echoes or self._settings.patterns:
            found = merged([*found, *self._known(plain.text, label)])
        if plain.text == text:
            return found
        found = [Secret(*plain.original_span(start, end), kind) for start, end, kind in found]
        return merged([*found, *self._known(text, label)])  # a pattern may name the codes too

    def _known(self, text: str, label: str) -> Iterator[Secret]:
        """The repeats of earlier secrets, and the matches of the store's patterns."""
        return outside_placeholders([*self._repeats(text), *self._custom(text, label)], text)

    def _repeats(self, text: str) -> Iterator[Secret]:
        """The places where a secret from the call's input is repeated as a whole word."""
        for secret, kind in self._echoes.items():
            end = 0
            while (start := text.find(secret, end)) >= 0:
                end = start + len(secret)
                if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
                    yield Secret(start, end, kind)

    def _custom(self, text: str, label: str) -> Iterator[Secret]:
        """The matches of the store's patterns."""
        for pattern in self._settings.patterns:
            try:
                spans = regexes.spans(pattern, text)
                yield from (Secret(start, end, "custom") for start, end in spans)
            except LimitError:
                if self._strict:
                    hint = "make it more specific"
                    raise LimitError("a pattern is too slow on it", hint) from None
                if label != _KEY_LABEL:
                    yield Secret(0, len(text), "unchecked")  # it must not let a secret through

    def _without_output(self, fields: Json) -> Json:
        """Drop outputs. A keyed hash stays, so that the loop guard and diff can compare them."""
        output = text_of(fields.get("output"))
        changes: Json = {}
        if output and not output.startswith(NOT_KEPT):
            changes["output"] = f"{NOT_KEPT}: {len(output):,} characters, {self._hash(output)}]"
        if fields.get("before"):
            changes |= {"before": None, "before_length": None}
        if observed := fields.get("observed"):
            changes["observed"] = [*map(_without_text, observed)]
        if isinstance(data := fields.get("data"), dict):
            changes["data"] = {name: item for name, item in data.items() if name != "tool_response"}
        if isinstance(detail := fields.get("detail"), dict):
            changes["detail"] = {
                name: item
                for name, item in detail.items()
                if name.endswith("Id") or isinstance(item, int)
            }
        return changes

    def _hash(self, secret: str) -> str:
        """A keyed hash in hex, so that a placeholder is one word to a shell and in a URL."""
        return blake2b(secret.encode(), key=self._key, digest_size=6).hexdigest()

    @cached_property
    def _key(self) -> bytes:
        return self._fetch_key()[:64]


def _without_text(found: Json) -> Json:
    """An observation, for a store that keeps no file's text."""
    if found.get("kind") != TEXT or not (found.get("value") or found.get("same_as")):
        return found
    return {"kind": TEXT, "subject": found.get("subject", ""), "unseen": TEXT_NOT_KEPT}


def _label(key: str, fields: Json, outer_label: str) -> str:
    """A field's label. In `{"name": "DB_PASSWORD", "value": "..."}`, another field gives it."""
    if label := kubernetes.label_of(key, fields, outer_label):
        return label
    if key not in ("value", "Value"):
        return key
    return next((text_of(fields[name]) for name in _NAMING_KEYS if name in fields), key)


def _flattened(value: object) -> str:
    try:
        return to_json(value)
    except RecursionError:
        return "[curt cut this: it is nested too deeply]"


def _cut(output: str) -> Json:
    """The fields of a result that change if its output is too long to keep whole."""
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


def _cut_before(before: str) -> Json:
    """The fields of a result that change if the text that a Write replaced is too long."""
    cut = _cut(before)
    return {"before": cut["output"], "before_length": cut["length"]} if cut else {}
