"""The chat files of older versions, each of which is one JSON document."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from curt.agents.gemini import transcript
from curt.agents.jsonl import parse_or_none
from curt.errors import CurtError, describe
from curt.model.session import Session
from curt.support.codec import Json, decode_text, object_of

_HEAD_BYTES = 4096
_MESSAGES = re.compile(r',\s*"messages"\s*:\s*\[\s*')
_COMMA = re.compile(r"\s*,?\s*")


def owns(path: str) -> bool:
    if not path.endswith(".json"):
        return False
    try:
        with open(path, "rb") as file:
            head = decode_text(file.read(_HEAD_BYTES), errors="replace")
    except OSError:
        return False
    return "projectHash" in _header(head)


def read(path: str, problems: list[str], only: str) -> list[Session]:
    try:
        with open(path, "rb") as file:
            text = decode_text(file.read(), errors="replace")
    except OSError as error:
        raise CurtError(describe(error)) from None
    document = object_of(parse_or_none(text.encode()))
    if not document:
        document = _header(text) | {"messages": [*_whole_messages(text)]}
        count = len(document["messages"])
        problems.append(f"it is damaged or cut short after message {count}: the rest is skipped")
    return transcript.read([(1, document)], path)


def _header(text: str) -> Json:
    """The fields before the messages."""
    start = _MESSAGES.search(text)
    return object_of(parse_or_none(f"{text[: start.start()]}}}".encode())) if start else {}


def _whole_messages(text: str) -> Iterator[object]:
    """The messages of a damaged document, up to the damage."""
    decoder = json.JSONDecoder()
    gap = _MESSAGES.search(text)
    with suppress(ValueError, RecursionError):
        while gap:
            _, end = decoder.raw_decode(text, gap.end())
            yield parse_or_none(text[gap.end() : end].encode())
            gap = _COMMA.match(text, end)
