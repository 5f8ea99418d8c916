"""Open archives and compressed files, so that a secret cannot reach the store inside one."""

import io
import re
from collections.abc import Iterator
from typing import IO

from curt.support import limits

_ZIP = b"PK\3\4"
_GZIP, _BZIP2, _XZ, _ZSTD = b"\x1f\x8b\x08", b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd"
# 7-Zip, RAR, LZ4, lzip and `compress`, which Python cannot open.
_CLOSED = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x04\x22\x4d\x18", b"LZIP\1", b"\x1f\x9d\x90")


class UnopenedError(Exception):
    """An archive is damaged, encrypted, too large or of a kind that cannot be opened."""


def is_archive(data: bytes) -> bool:
    starts = (_ZIP, _GZIP, _XZ, _ZSTD, *_CLOSED)
    return data.startswith(starts) or _is_tar(data) or bool(re.match(rb"BZh\d1AY&SY", data))


def files_in(data: bytes, path: str) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of each file in an archive, and in the archives within that."""
    unopened, room = [(path, data)], limits.ARCHIVE_COPY_BYTES
    while unopened:
        for name, inner in _unpacked(*unopened.pop(), room):
            room -= len(inner)
            if is_archive(inner):
                unopened.append((name, inner))
            else:
                yield name, inner


def _unpacked(path: str, data: bytes, room: int) -> list[tuple[str, bytes]]:
    files = []
    try:
        for name, file in _opened(path, data):
            files.append((name, file.read(room + 1)))
            room -= len(files[-1][1])
            if room < 0:
                raise limits.too_large("an archive, unpacked,", limits.ARCHIVE_COPY_BYTES)
    except Exception as error:  # each library has errors of its own
        raise UnopenedError from error
    return files


def _opened(path: str, data: bytes) -> Iterator[tuple[str, IO[bytes] | io.BufferedIOBase]]:
    import bz2
    import gzip
    import lzma
    import tarfile
    import zipfile

    import zstandard

    packed, stem = io.BytesIO(data), re.sub(r"\.\w+$", "", path)
    if _is_tar(data):
        with tarfile.open(fileobj=packed, mode="r:") as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield member.name, file
    elif data.startswith(_ZIP):
        with zipfile.ZipFile(packed) as archive:
            yield from ((entry.filename, archive.open(entry)) for entry in archive.infolist())
    elif data.startswith(_GZIP):
        yield stem, gzip.GzipFile(fileobj=packed)
    elif data.startswith(_BZIP2):
        yield stem, bz2.BZ2File(packed)
    elif data.startswith(_XZ):
        yield stem, lzma.LZMAFile(packed)  # noqa: SIM115 - it reads from memory
    elif data.startswith(_ZSTD):
        yield stem, zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
    else:
        raise UnopenedError


def _is_tar(data: bytes) -> bool:
    return data.startswith((b"ustar\0", b"ustar  \0"), 257)
