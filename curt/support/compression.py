"""Decompression of untrusted zstd, within a limit on its size."""

import io
from typing import NamedTuple

import zstandard

from curt.support import limits

_CHUNK_BYTES = 512  # small, because one byte of zstd can stand for 30,000


class Unpacked(NamedTuple):
    data: bytes
    consumed: int  # how many compressed bytes were read
    problem: str | None = None


def unpack(data: bytes, what: str, *, first_frame_only: bool = False) -> Unpacked:
    """As much of `data` as can be decompressed. `what` names it if it is too large."""
    decompressor = zstandard.ZstdDecompressor()
    frame = decompressor.decompressobj()
    out = io.BytesIO()
    position = 0
    while position < len(data) and not (frame.eof and first_frame_only):
        if frame.eof:
            frame = decompressor.decompressobj()
        chunk = data[position : position + _CHUNK_BYTES]
        try:
            out.write(frame.decompress(chunk))
        except zstandard.ZstdError:
            problem = f"its compression is damaged near byte {position}"
            return Unpacked(out.getvalue(), position, problem)
        position += len(chunk) - len(frame.unused_data)
        if out.tell() > limits.UNPACKED_BYTES:
            raise limits.too_large(f"{what}, unpacked,", limits.UNPACKED_BYTES)
    return Unpacked(out.getvalue(), position, None if frame.eof else "its compression is cut short")
