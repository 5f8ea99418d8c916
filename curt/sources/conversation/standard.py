"""The rules of the standard: what a valid file is, how it is laid out, and how it is named."""

import json
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from curt.support.codec import Json, decode_text, parse_json

MAGIC = "curtis-conversation"

# Where curt keeps what the standard has no field for, in a conversation or a message.
EXTRA = "curtAudit"
# The fields of each event that the standard's own fields show, and that EXTRA leaves out.
SHOWN_FIELDS = {
    "header": ("session", "project"),
    "message": ("text",),
    "call": ("id", "tool", "input"),
    "result": ("call", "output"),
}
# The note that holds another writer's unknown fields, so that they survive a rewrite.
FOREIGN_FIELDS = "conversation-fields"

_NUMBER = (int, float)
_KINDS: dict[Any, str] = {str: "a string", _NUMBER: "a number", list: "an array", dict: "an object"}
CONVERSATION_FIELDS = {
    "id": str,
    "title": str,
    "createdAt": _NUMBER,
    "updatedAt": _NUMBER,
    "messages": list,
}
MESSAGE_FIELDS = {"id": str, "role": str, "content": str, "timestamp": _NUMBER}
_ROLES = ("user", "assistant", "system", "tool")


def parse(data: bytes) -> Json:
    """The file's one object. Raises ValueError with the first check that fails."""
    text = decode_text(data, errors="replace")
    try:
        json.loads(text, parse_constant=_not_json)  # curt's own parser is more forgiving
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    document = parse_json(text.encode())
    if not isinstance(document, dict) or document.get("curt") != MAGIC:
        raise ValueError(f'`curt` is not "{MAGIC}"')
    version = document.get("version")
    if version != 1 or version is True:
        raise ValueError(f"its version is {json.dumps(version)}, and curt reads version 1")
    _check(document, {"conversation": dict}, "the file")
    _check(document["conversation"], CONVERSATION_FIELDS, "the conversation")
    for number, message in enumerate(document["conversation"]["messages"], 1):
        _check(message, MESSAGE_FIELDS, f"message {number}")
        if message["role"] not in _ROLES:
            raise ValueError(f"message {number} has the unknown role `{message['role']}`")
    return document


def _not_json(token: str) -> None:
    raise ValueError(f"{token} is not JSON")


def _check(value: object, fields: dict[str, Any], what: str) -> None:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not an object")
    for name, kind in fields.items():
        if not isinstance(value.get(name), kind) or isinstance(value[name], bool):
            raise ValueError(f"in {what}, `{name}` is not {_KINDS[kind]}")


def serialise(document: Json) -> bytes:
    return json.dumps(document, indent="\t", ensure_ascii=False).encode()


def file_name(conversation: Json) -> str:
    """`<date> <slug> <suffix>.curt`. Unlike the standard, this keeps slashes out of the suffix."""
    try:
        day = datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=conversation["createdAt"])
    except (TypeError, ValueError, OverflowError):
        day = datetime.fromtimestamp(0, UTC)
    slug = "-".join(re.findall(r"[^\W_]+", conversation["title"].lower()))[:50].rstrip("-")
    id = conversation["id"]
    suffix = re.sub(r"[^\w.-]", "-", id.rpartition("_")[2] if "_" in id else id[-8:])[:40]
    return f"{day.date().isoformat()} {slug or 'untitled'} {suffix}.curt"
