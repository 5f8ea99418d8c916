"""Bytes to text, JSON and hashes, for input that other programs wrote."""

import codecs
import os
import re
import sys
from typing import IO, TYPE_CHECKING, Any

import msgspec

from curt.errors import CurtError

# hashlib loads OpenSSL, which is a tenth of a hook's whole run. CPython has a lean copy.
if TYPE_CHECKING:
    from hashlib import sha256
else:
    try:
        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:
        from hashlib import sha256

Json = dict[str, Any]

_LENIENT = msgspec.json.Encoder(enc_hook=str, decimal_format="number")


def decode_text(data: bytes) -> str:
    """A text file as editors save it: UTF-8 with or without a BOM, or UTF-16 with one."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    return data.decode().removeprefix("\ufeff")


def read_text(source: str | os.PathLike[str] | IO[bytes]) -> str:
    """A file or a stream that a person wrote, with plain line ends."""
    is_path = isinstance(source, str | os.PathLike)
    with open(source, "rb") if isinstance(source, str | os.PathLike) else source as file:
        try:
            return re.sub(r"\r\n?", "\n", decode_text(file.read()))
        except UnicodeDecodeError:
            name = source if is_path else "the input"
            raise CurtError(f"{name} is not UTF-8", "save it as UTF-8") from None


def parse_json(data: bytes) -> Any:
    """Parse JSON, turning bad bytes and lone surrogates into U+FFFD. Raises ValueError."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _parse_leniently(data.decode(errors="replace").removeprefix("\ufeff"))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error


def _parse_leniently(text: str) -> Any:
    import json  # slower to load and to run, but it accepts lone surrogates

    value = json.loads(text, parse_constant=lambda _: None)
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def any_to_json(value: object) -> str:
    """For what a query can return too: decimals are numbers, and unknown types are text."""
    return _LENIENT.encode(value).decode()


def pretty_json(value: object) -> str:
    text = msgspec.json.format(any_to_json(value))
    # JSON lets these through, but a terminal obeys them.
    return re.sub("[\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text)


def hash_bytes(data: bytes) -> bytes:
    return sha256(data).digest()


def canonical_json(value: object) -> bytes:
    """Equal for equal JSON, whatever the order of its keys."""
    return msgspec.json.encode(value, order="sorted")


def fingerprint(value: object) -> str:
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
