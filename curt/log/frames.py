"""Encode lines as sealed zstd frames, and decode them. No I/O.

docs/reference/format.md describes the bytes.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence

import zstandard
from msgspec import Struct

from curt.log import packing
from curt.model.events import Damage
from curt.support import limits
from curt.support.codec import hash_bytes
from curt.support.compression import unpack

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_FLOOD_BYTES = 4 << 20
_CUT_PACK = "the packed log was cut short, so its later events are lost"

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
    """What follows each frame: the head after it, and the frame's own length and CRC."""

    head: Head
    length: int
    crc: int


class Scan(Struct):
    """The lines that could be read from a log, and the damage around them."""

    lines: list[bytes] = []
    head: Head = Head()
    damage: list[Damage] = []
    # A whole frame whose seal was cut off. Its lines are counted above.
    unsealed: bytes = b""


def sealed_frame(lines: Sequence[bytes], head: Head) -> tuple[bytes, Head]:
    """The bytes that add `lines` to a log that ends at `head`, and the new head."""
    compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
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


def sealed_length(data: bytes) -> int:
    """Where the last whole seal ends."""
    return max((at + SEAL_BYTES for at, _ in _seals(data)), default=0)


def pack(lines: Iterable[bytes]) -> bytes:
    """A whole log in large frames. Its head is the same however the lines are framed."""
    head = Head()
    frames = []
    batches = list(packing.batches(list(lines)))
    for batch in batches:
        frame = packing.packed_frame(batch, is_last=batch is batches[-1])
        head = head.after(batch)
        frames += [frame, seal(frame, head)]
    return b"".join(frames)


def scan(data: bytes, head: Head = Head()) -> Scan:  # noqa: B008 (a Head is frozen)
    """Every line that survives in `data`, and every stretch that fails a check."""
    seals = list(_seals(data))
    if sum(_declared_size(data, at - sealed.length) for at, sealed in seals) > limits.FILE_BYTES:
        raise limits.too_large("the log, unpacked,", limits.FILE_BYTES)
    found = Scan(head=head)
    position = 0
    batches = []
    must_continue = False  # whether the frame before says that a packed one follows
    for at, sealed in seals:
        start = max(at - sealed.length, position)
        if start > position:
            _salvage(found, data[position:start])
            found.damage.append(Damage("corrupt", position, start, "bytes outside a sealed frame"))
        frame = data[start:at]
        is_sound = len(frame) == sealed.length and zlib.crc32(frame) == sealed.crc
        lines, length = _first_frame(frame) if is_sound else ([], 0)
        if not lines or length != sealed.length:
            found.damage.append(Damage("corrupt", start, at, "a frame fails its checksum"))
        else:
            found.lines += lines
            batches.append(lines)
            if found.head.after(lines) != sealed.head and start == position:
                cause = "the hash chain breaks: frames were changed, removed or moved"
                found.damage.append(Damage("corrupt", start, at, cause))
            elif must_continue and start == position and not packing.is_packed(frame):
                found.damage.append(Damage("corrupt", start, start, _CUT_PACK))
        must_continue = is_sound and packing.is_continued(frame)
        found.head = sealed.head
        position = at + SEAL_BYTES
    if position < len(data):
        _scan_tail(found, data, position, batches, must_continue)
    elif must_continue:
        found.damage.append(Damage("corrupt", position, position, _CUT_PACK))
    return found


def _seals(data: bytes) -> Iterator[tuple[int, Seal]]:
    """Each valid seal, with its offset."""
    at = data.find(_SEAL_PREFIX)
    while at >= 0:
        sealed = parse_seal(data[at : at + SEAL_BYTES])
        if sealed:
            yield at, sealed
        at = data.find(_SEAL_PREFIX, at + (SEAL_BYTES if sealed else 1))


def _scan_tail(
    found: Scan, data: bytes, start: int, batches: list[packing.Batch], must_continue: bool
) -> None:
    """Decide whether the bytes after the last seal, from `start` on, are torn or corrupt."""
    tail, end = data[start:], len(data)
    lines, length = _salvage(found, tail)
    frame, rest = tail[:length], tail[length:]
    if not packing.is_packed(data):
        whole, cut_size = ([*batches, lines], 0) if frame else (batches, _declared_size(tail, 0))
        is_cut_pack = packing.is_cut_unmarked_pack(whole, cut_size)
    elif frame:
        is_cut_pack = packing.is_continued(frame)
    else:
        is_cut_pack = must_continue or packing.is_packed(tail)
    if is_cut_pack:
        found.damage.append(Damage("corrupt", start + length, end, _CUT_PACK))
    elif frame and seal(frame, found.head).startswith(rest):
        found.unsealed = frame
        found.damage.append(Damage("torn", start + length, end, "the last seal is cut short"))
    elif not frame and _is_cut_frame(tail):
        found.damage.append(Damage("torn", start, end, "the last frame is cut short"))
    else:
        found.damage.append(Damage("corrupt", start, end, "the log does not end in a seal"))


def _salvage(found: Scan, data: bytes) -> tuple[list[bytes], int]:
    """Keep an unsealed frame at the start of `data` if zstd accepts it, as `_first_frame` does."""
    lines, length = _first_frame(data)
    found.lines += lines
    found.head = found.head.after(lines)
    return lines, length


def _declared_size(data: bytes, start: int) -> int:
    """The unpacked size that the frame at `start` states. No one frame counts past its limit."""
    try:
        size = zstandard.frame_content_size(data[start : start + 18])
    except zstandard.ZstdError:
        return 0
    return min(size, limits.UNPACKED_BYTES)


def _first_frame(data: bytes) -> tuple[list[bytes], int]:
    """The lines and the compressed length of the first frame. Both are empty if it is bad."""
    text, length, problem = unpack(data, "a frame", first_frame_only=True)
    # Millions of lines too short to be events would take far more memory than their bytes.
    is_flood = len(text) > _FLOOD_BYTES and text.count(b"\n") > len(text) // 16
    if problem or is_flood or not text.endswith(b"\n"):
        return [], 0
    return text.split(b"\n")[:-1], length


def _is_cut_frame(tail: bytes) -> bool:
    # After a power cut, a file system may show unwritten blocks as zeros.
    written = tail.rstrip(b"\0")
    return ZSTD_MAGIC.startswith(written[:4]) and _SEAL_PREFIX not in written
