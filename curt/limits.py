"""How large an input may be. Each is far above real use; docs/reliability.md lists them."""

import io

import zstandard

from curt.errors import CurtError

MIB = 1 << 20

UNPACKED_BYTES = 256 * MIB  # one compressed transcript, conversation file or zip entry
ZIP_ENTRIES = 20_000


def too_large(what: str, limit: int) -> CurtError:
    return CurtError(f"{what} is larger than the limit of {limit // MIB} MiB")


def unpack(data: bytes, what: str) -> tuple[bytes, str | None]:
    """As much of a zstd file as can be read, and what stopped it if that was not all."""
    out, reader = io.BytesIO(), zstandard.ZstdDecompressor().decompressobj()
    # Small bites, because one byte of zstd can stand for 30,000.
    for start in range(0, len(data), 512):
        bite = data[start : start + 512]
        while bite:
            if reader.eof:
                reader = zstandard.ZstdDecompressor().decompressobj()
            try:
                out.write(reader.decompress(bite))
            except zstandard.ZstdError:
                return out.getvalue(), f"its compression is damaged near byte {start}"
            bite = reader.unused_data if reader.eof else b""
            if out.tell() > UNPACKED_BYTES:
                raise too_large(f"{what}, unpacked,", UNPACKED_BYTES)
    return out.getvalue(), None if reader.eof else "its compression is cut short"
