"""Lines to sealed zstd frames and back. No I/O. docs/format.md describes the bytes."""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import zstandard
from msgspec import Struct

from curt.support import limits
from curt.support.codec import hash_bytes

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
PACKED_FRAME_BYTES = 1 << 20

_SEAL_FIELDS = struct.Struct("<QQI32s")  # line count, frame length, frame CRC, chain head
_SEAL_PREFIX = struct.pack("<II4s", 0x184D2A5C, 4 + _SEAL_FIELDS.size + 4, b"curt")
SEAL_BYTES = len(_SEAL_PREFIX) + _SEAL_FIELDS.size + 4


class Head(Struct, frozen=True, array_like=True):
    """The end of the hash chain: how many lines there are, and their running hash."""

    count: int = 0
    hash: bytes = bytes(32)

    def after(self, lines: Sequence[bytes]) -> "Head":
        digest = self.hash
        for line in lines:
            digest = hash_bytes(digest + line)
        return Head(self.count + len(lines), digest)


class Seal(Struct, frozen=True):
    head: Head
    length: int
    crc: int


class Damage(Struct, frozen=True):
    """Bytes that do not check out. Only a write that was cut short at the very end is `torn`."""

    kind: Literal["torn", "corrupt"]
    start: int
    end: int
    cause: str

    def __str__(self) -> str:
        return f"{self.kind} at bytes {self.start}-{self.end}: {self.cause}"


class Scan(Struct):
    lines: list[bytes] = []
    head: Head = Head()
    damage: list[Damage] = []
    # A whole frame whose seal was cut off. Its lines are counted above.
    unsealed: bytes = b""


class _Opened(NamedTuple):
    lines: list[bytes]
    length: int


def sealed_frame(lines: Sequence[bytes], head: Head, level: int = 3) -> tuple[bytes, Head]:
    """The bytes that add `lines` to a log that ends at `head`, and the new head."""
    compressor = zstandard.ZstdCompressor(level=level, write_checksum=True)
    frame = compressor.compress(b"\n".join(lines) + b"\n")
    head = head.after(lines)
    return frame + seal(frame, head), head


def seal(frame: bytes, head: Head) -> bytes:
    body = _SEAL_PREFIX + _SEAL_FIELDS.pack(head.count, len(frame), zlib.crc32(frame), head.hash)
    return body + zlib.crc32(body).to_bytes(4, "little")


def parse_seal(data: bytes) -> Seal | None:
    if len(data) != SEAL_BYTES or not data.startswith(_SEAL_PREFIX):
        return None
    if zlib.crc32(data[:-4]) != int.from_bytes(data[-4:], "little"):
        return None
    count, length, crc, digest = _SEAL_FIELDS.unpack_from(data, len(_SEAL_PREFIX))
    return Seal(Head(count, digest), length, crc)


def has_seal(data: bytes) -> bool:
    return next(_seals(data), None) is not None


def pack(lines: Iterable[bytes]) -> bytes:
    """A whole log in large frames. Its head is the same however the lines are framed."""
    head, frames = Head(), []
    for batch in _batches(lines):
        frame, head = sealed_frame(batch, head, level=6)
        frames.append(frame)
    return b"".join(frames)


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for line in lines:
        batch.append(line)
        size += len(line) + 1
        if size >= PACKED_FRAME_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def scan(data: bytes, head: Head = Head()) -> Scan:  # noqa: B008 (a Head is frozen)
    """Every line that survives in `data`, and every stretch that fails a check."""
    found, position, seals = Scan(head=head), 0, list(_seals(data))
    if sum(_declared_size(data, at - sealed.length) for at, sealed in seals) > limits.FILE_BYTES:
        raise limits.too_large("the log, unpacked,", limits.FILE_BYTES)
    reader = zstandard.ZstdDecompressor()
    for at, sealed in seals:
        start = max(at - sealed.length, position)
        if start > position:
            _salvage(found, data[position:start])
            found.damage.append(Damage("corrupt", position, start, "bytes outside a sealed frame"))
        frame = data[start:at]
        is_sound = len(frame) == sealed.length and zlib.crc32(frame) == sealed.crc
        opened = _open_whole(frame, reader) if is_sound else None
        if opened is None or opened.length != sealed.length:
            found.damage.append(Damage("corrupt", start, at, "a frame fails its checksum"))
        else:
            found.lines += opened.lines
            if found.head.after(opened.lines) != sealed.head and start == position:
                cause = "the hash chain breaks: frames were changed, removed or moved"
                found.damage.append(Damage("corrupt", start, at, cause))
        found.head, position = sealed.head, at + SEAL_BYTES
    if position < len(data):
        _scan_tail(found, data[position:], position)
    return found


def _seals(data: bytes) -> Iterator[tuple[int, Seal]]:
    at = data.find(_SEAL_PREFIX)
    while at >= 0:
        sealed = parse_seal(data[at : at + SEAL_BYTES])
        if sealed:
            yield at, sealed
        at = data.find(_SEAL_PREFIX, at + (SEAL_BYTES if sealed else 1))


def _scan_tail(found: Scan, tail: bytes, offset: int) -> None:
    end = offset + len(tail)
    length = _salvage(found, tail)
    frame, rest = tail[:length], tail[length:]
    if frame and seal(frame, found.head).startswith(rest):
        found.unsealed = frame
        found.damage.append(Damage("torn", offset + length, end, "the last seal is cut short"))
    elif not frame and _is_cut_frame(tail):
        found.damage.append(Damage("torn", offset, end, "the last frame is cut short"))
    else:
        found.damage.append(Damage("corrupt", offset, end, "the log does not end in a seal"))


def _salvage(found: Scan, data: bytes) -> int:
    """Keep the frame at the start of `data` if zstd's own checksum vouches for it."""
    opened = _open(data)
    if opened is None:
        return 0
    found.lines += opened.lines
    found.head = found.head.after(opened.lines)
    return opened.length


def _declared_size(data: bytes, start: int) -> int:
    try:
        return min(
            zstandard.frame_content_size(data[start : start + 18]), limits.UNPACKED_BYTES + 1
        )
    except zstandard.ZstdError:
        return -1


def _open_whole(frame: bytes, reader: zstandard.ZstdDecompressor) -> _Opened | None:
    """The quick way. zstd holds a frame to the size that it declares."""
    size = _declared_size(frame, 0)
    if size > limits.UNPACKED_BYTES:
        raise limits.too_large("a frame, unpacked,", limits.UNPACKED_BYTES)
    if size < 0:
        return _open(frame)
    try:
        return _split(reader.decompress(frame, allow_extra_data=False), len(frame))
    except zstandard.ZstdError:
        return None


def _open(data: bytes) -> _Opened | None:
    """In small bites, because one byte of zstd can stand for 30,000."""
    reader, text = zstandard.ZstdDecompressor().decompressobj(), bytearray()
    for start in range(0, len(data), 512):
        try:
            text += reader.decompress(data[start : start + 512])
        except zstandard.ZstdError:
            return None
        if len(text) > limits.UNPACKED_BYTES:
            raise limits.too_large("a frame, unpacked,", limits.UNPACKED_BYTES)
        if reader.eof:
            return _split(bytes(text), min(start + 512, len(data)) - len(reader.unused_data))
    return None


def _split(text: bytes, length: int) -> _Opened | None:
    is_flood = len(text) > 4 * PACKED_FRAME_BYTES and text.count(b"\n") > len(text) // 16
    return (
        _Opened(text.split(b"\n")[:-1], length) if text.endswith(b"\n") and not is_flood else None
    )


def _is_cut_frame(tail: bytes) -> bool:
    # After a power cut, a file system may show unwritten blocks as zeros.
    written = tail.rstrip(b"\0")
    return ZSTD_MAGIC.startswith(written[:4]) and _SEAL_PREFIX not in written
