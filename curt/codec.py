"""Bytes to text, JSON and hashes, for input that other programs wrote."""

import codecs
import re
import sys
from typing import TYPE_CHECKING, Any

import msgspec

# hashlib loads OpenSSL, which is a tenth of a hook's whole run. CPython has a lean copy.
if TYPE_CHECKING:
    from hashlib import sha256
else:
    try:
        sha256 = __import__("_sha2" if sys.version_info >= (3, 12) else "_sha256").sha256
    except ImportError:
        from hashlib import sha256

Json = dict[str, Any]


def decode_text(data: bytes) -> str:
    """A text file as editors save it: UTF-8 with or without a BOM, or UTF-16 with one."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    return data.decode().removeprefix("\ufeff")


def parse_json(data: bytes) -> Any:
    """Parse JSON, turning bad bytes and lone surrogates into U+FFFD. Raises ValueError."""
    try:
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return _parse_leniently(data.decode(errors="replace").removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _parse_leniently(text: str) -> Any:
    import json  # slower to load and to run, but it accepts lone surrogates

    value = json.loads(text, parse_constant=lambda _: None)
    return json.loads(re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(value, ensure_ascii=False)))


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def hash_bytes(data: bytes) -> bytes:
    return sha256(data).digest()


def fingerprint(value: object) -> str:
    """A short hash that is equal for equal JSON, whatever the order of its keys."""
    return hash_bytes(msgspec.json.encode(value, order="sorted"))[:8].hex()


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
