"""How a whole log is split into frames, and how to tell that some of them are missing.

A hook that is killed while writing had not replied, so its torn frame costs nothing. A packed log
is renamed into place whole, so a cut in it was made later, and costs calls that were answered.
To tell the two apart, packed frames carry two marks. Both are ordinary zstd, which every reader
takes as before: each frame states its size in eight bytes, and the last ends in an empty block.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import zstandard

Batch = list[bytes]  # the lines of one frame

_FRAME_BYTES = 192 << 10  # the most that one bad byte costs; smaller frames compress worse
_LARGEST_SHARE = 0.55  # of a short log: a little over half, so that two frames mostly do
_FIRST_RELEASE_FRAME_BYTES = 1 << 20
_RESUMING_FRAME_BYTES = 1024  # room for the `start` and `facts` that a hook adds after a pack

# From RFC 8878: the place of a frame header's flags, two of those flags, and a frame's ending.
_FLAGS_AT = 4
_EIGHT_BYTE_SIZE = 0xC0
_NO_WINDOW_BYTE = 0x20
_EMPTY_LAST_BLOCK = b"\x01\0\0"
_CHECKSUM_BYTES = 4


def batches(lines: Sequence[bytes]) -> Iterator[Batch]:
    """Split lines into frames. The header is alone, so that damage to events never costs it."""
    most = _most_in_a_frame(_size(lines))
    batch: Batch = []
    size = 0
    for number, line in enumerate(lines):
        if batch and (number == 1 or size + len(line) + 1 > most):
            yield batch
            batch = []
            size = 0
        batch.append(line)
        size += len(line) + 1
    if batch:
        yield batch


def packed_frame(batch: Batch, is_last: bool) -> bytes:
    text = b"\n".join(batch) + b"\n"
    compressor = zstandard.ZstdCompressor(level=8, write_checksum=True)
    if is_last:
        stream = compressor.compressobj(len(text))
        blocks = stream.compress(text) + stream.flush(zstandard.COMPRESSOBJ_FLUSH_BLOCK)
        frame = blocks + stream.flush()  # nothing is left for the last block
    else:
        frame = compressor.compress(text)
    flags = frame[_FLAGS_AT]
    window = b"" if flags & _NO_WINDOW_BYTE else frame[_FLAGS_AT + 1 : _FLAGS_AT + 2]
    header = frame[:_FLAGS_AT] + bytes([flags | _EIGHT_BYTE_SIZE]) + window
    return header + len(text).to_bytes(8, "little") + frame[zstandard.frame_header_size(frame) :]


def is_packed(frame: bytes) -> bool:
    """Whether a frame was written by a pack. Its first five bytes are enough to tell."""
    return (
        frame.startswith(zstandard.FRAME_HEADER)
        and len(frame) > _FLAGS_AT
        and frame[_FLAGS_AT] & _EIGHT_BYTE_SIZE == _EIGHT_BYTE_SIZE
    )


def is_continued(frame: bytes) -> bool:
    """Whether another packed frame must follow this whole frame."""
    return is_packed(frame) and not frame.endswith(_EMPTY_LAST_BLOCK, 0, -_CHECKSUM_BYTES)


def is_cut_unmarked_pack(whole: list[Batch], cut_size: int) -> bool:
    """Whether a log that was packed before there were marks is cut inside its packed frames.

    Only the split of the `whole` frames can tell. `cut_size` is the unpacked size that the cut
    frame states, or 0 if that is lost too.
    """
    if not whole or whole[-1][-1].startswith(b'{"type":"end"'):
        return False
    header, *rest = whole
    if len(header) > 1:  # a hook began this log, or the first release packed it
        return all(_size(batch) >= _FIRST_RELEASE_FRAME_BYTES for batch in whole)
    if not rest:
        return True
    expected = _most_in_a_frame(sum(map(_size, whole)) + cut_size)
    fullest = max((_size(batch) for batch in rest if len(batch) > 1), default=0)
    most = min(max(expected, fullest), _FRAME_BYTES)
    if any(_size([*batch, following[0]]) <= most for batch, following in pairwise(rest)):
        return False  # a pack would have put more in that frame, so hooks have appended since
    if fullest > expected:
        return True  # only a longer log has a frame of that size
    return cut_size > _RESUMING_FRAME_BYTES and _size(rest[-1]) + cut_size > most


def _most_in_a_frame(log_size: int) -> float:
    return min(_FRAME_BYTES, _LARGEST_SHARE * log_size)


def _size(lines: Sequence[bytes]) -> int:
    return sum(len(line) + 1 for line in lines)
