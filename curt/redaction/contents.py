"""Redact the bytes of a whole file, and leave every byte outside a secret as it is."""

import re

from curt.model.events import PLACEHOLDER
from curt.redaction.redactor import Redactor


def redacted(data: bytes, redactor: Redactor) -> bytes:
    return redactor.text(data.decode("latin-1")).encode("latin-1")


def placeholder_lines(data: bytes) -> tuple[int, ...]:
    lines = enumerate(data.decode("latin-1").split("\n"), 1)
    return tuple(number for number, line in lines if re.search(PLACEHOLDER, line))
