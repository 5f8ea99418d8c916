"""Copies of files, from which lost work is restored.

A copy is one zstd frame with a checksum: a line with its id, then the file's bytes. The id is a
keyed hash of the file as it was, so it is the same before and after redaction or a scrub.
"""

import os
import re
from functools import cached_property
from hashlib import blake2b

import zstandard
from msgspec import Struct

from curt.redaction import contents
from curt.store.store import Store
from curt.support.compression import unpack
from curt.support.files import make_private_folder, write_atomically

# Why a copy is gone.
EXPIRED = "it has expired, or was kept on another machine"
REMOVED = "it was removed"
DAMAGED = "it is damaged"


class Copy(Struct, frozen=True):
    """A file's bytes, or why they are `gone`. With no `placeholder_lines` they are exact."""

    data: bytes = b""
    placeholder_lines: tuple[int, ...] = ()  # counted from 1
    gone: str = ""


class Copies:
    """The copies in a store. `Copier` adds to them."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.folder = os.path.join(store.root, "copies")

    def id_of(self, data: bytes) -> str:
        """The id that a file with these bytes has. Without the store's key it tells nothing."""
        return blake2b(data, key=self._key, person=b"copy", digest_size=16).hexdigest()

    def has(self, id: str) -> bool:
        """Whether a copy is there. Only `get` finds out whether it is whole."""
        return is_id(id) and os.path.exists(os.path.join(self.folder, id))

    def get(self, id: str) -> Copy:
        """The copy with an id, which may be any text from a log."""
        if not self.has(id):
            return Copy(gone=EXPIRED)
        with open(os.path.join(self.folder, id), "rb") as file:
            unpacked = unpack(file.read(), "a copy")
        header, _, data = unpacked.data.partition(b"\n")
        if unpacked.problem or not header.startswith(id.encode()):
            return Copy(gone=DAMAGED)
        return Copy(data, contents.placeholder_lines(data) if header.endswith(b"redacted") else ())

    def put(self, id: str, data: bytes, *, is_exact: bool) -> None:
        header = f"{id} {'exact' if is_exact else 'redacted'}\n".encode()
        packed = zstandard.ZstdCompressor(level=1, write_checksum=True).compress(header + data)
        make_private_folder(self.folder)
        write_atomically(os.path.join(self.folder, id), packed)

    @cached_property
    def _key(self) -> bytes:
        return self.store.redaction_key()[:64]


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{32}", text))
