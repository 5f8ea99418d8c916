"""Bytes to text, JSON and hashes, for input that other programs wrote."""

import hashlib
import os
import re
from typing import IO, Any

import msgspec

from curt.errors import CurtError

Json = dict[str, Any]

_LENIENT = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def decode_text(data: bytes, errors: str = "strict") -> str:
    """The text of a file as editors save it: UTF-8, or what its byte-order mark says."""
    import webencodings  # type: ignore[import-untyped]  # a hook with no policy reads no text

    return str(webencodings.decode(data, "utf-8", errors)[0])


def read_text(source: str | os.PathLike[str] | IO[bytes]) -> str:
    """The text of a file or a stream that a person wrote, with plain line ends."""
    with open(source, "rb") if isinstance(source, str | os.PathLike) else source as file:
        try:
            return re.sub(r"\r\n?", "\n", decode_text(file.read()))
        except UnicodeDecodeError:
            name = "the input" if file is source else source
            raise CurtError(f"{name} is not UTF-8", "save it as UTF-8") from None


def parse_json(data: bytes) -> Any:
    """Parse JSON, turning bad bytes and lone surrogates into U+FFFD. Raises ValueError."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _parse_leniently(decode_text(data, errors="replace"))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _parse_leniently(text: str) -> Any:
    import json  # slower to load and to run, but it accepts lone surrogates

    value = json.loads(text, parse_constant=lambda _: None)
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def any_to_json(value: object) -> str:
    """JSON for any value, such as a query's: decimals are numbers, and unknown types are text."""
    return _LENIENT.encode(value).decode()


def pretty_json(value: object) -> str:
    text = msgspec.json.format(any_to_json(value))
    # JSON need not escape these control characters, but a terminal would obey them.
    return re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text)


def hash_bytes(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def canonical_json(value: object) -> bytes:
    """JSON with sorted keys, so that equal values give equal bytes."""
    return msgspec.json.encode(value, order="sorted")


def fingerprint(value: object) -> str:
    """A short hash of a value's JSON, in hex."""
    return hash_bytes(canonical_json(value))[:8].hex()


def text_of(value: object) -> str:
    """A field that should be text, or the empty string when it is anything else."""
    return value if isinstance(value, str) else ""


def object_of(value: object) -> Json:
    """A field that should be an object, or an empty one when it is anything else."""
    return value if isinstance(value, dict) else {}


def list_of(value: object) -> list[Any]:
    """A field that should be a list, or an empty one when it is anything else."""
    return value if isinstance(value, list) else []


def integer_of(value: object) -> int | None:
    """A field that should be a number that fits a 64-bit column, or None."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if abs(value) < 2**62 else None
