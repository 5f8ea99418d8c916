"""A cut in a packed log is corruption, and a hook's torn write after one is not."""

import errno
import fcntl
import os
import sys
from pathlib import Path

import pytest

from curt.log import frames, packing
from curt.support.files import write_atomically
from tests.helpers import noise

SHORT = [noise(150, n).encode() for n in range(20)]
LONG = [noise(3000, n).encode() for n in range(200)]


def framed(batches):
    """These frames with no marks, as hooks write them and as earlier releases packed them."""
    data, head = b"", frames.Head()
    for batch in batches:
        frame, head = frames.sealed_frame(batch, head)
        data += frame
    return data


def unmarked_pack(lines):
    return framed(packing.batches(lines))


def kinds(data):
    return [damage.kind for damage in frames.scan(data).damage]


def test_a_cut_at_every_byte():
    whole = frames.pack(SHORT)
    last_seal = len(whole) - frames.SEAL_BYTES
    for length in range(5, len(whole)):
        assert kinds(whole[:length]) == ["corrupt" if length < last_seal else "torn"], length
    assert frames.scan(whole[:last_seal]).lines == SHORT


@pytest.mark.parametrize("size", [10, 300, 128 << 10, 256 << 10, 9 << 20])
def test_the_marks_at_any_size(size):
    lines = [b"header", b"x" * (size - 1), b"y" * (size - 1)]
    whole = frames.pack(lines)
    assert (frames.scan(whole).lines, kinds(whole)) == (lines, [])
    assert kinds(whole[: whole.rindex(frames.ZSTD_MAGIC)]) == ["corrupt"]
    assert kinds(framed([lines])) == []


def test_a_cut_in_a_log_packed_without_marks():
    whole = unmarked_pack(SHORT)
    header_end = whole.index(frames.ZSTD_MAGIC, 1)
    boundaries = {header_end, whole.rindex(frames.ZSTD_MAGIC)}
    for length in range(header_end - frames.SEAL_BYTES, len(whole) - frames.SEAL_BYTES):
        assert kinds(whole[:length]) == ([] if length in boundaries else ["corrupt"]), length


def test_a_cut_in_a_long_log_packed_without_marks():
    first_release = framed([LONG * 2, LONG])
    assert kinds(first_release[:-1000]) == ["corrupt"]
    whole = unmarked_pack(LONG)
    for length in range(5000, len(whole) - 100, 20_000):
        assert kinds(whole[:length]) == ["corrupt"], length


@pytest.mark.parametrize("pack", [frames.pack, unmarked_pack])
@pytest.mark.parametrize("lines", [SHORT, LONG], ids=["short", "long"])
def test_appends_after_a_pack_are_only_torn(pack, lines):
    data = pack(lines)
    head = frames.scan(data).head
    for size in (200, 5000, 300, 80_000):
        frame, head = frames.sealed_frame([noise(size).encode(), b"verdict"], head)
        for length in (1, 4, 5, 12, len(frame) // 2, len(frame) - 68, len(frame) - 1):
            assert kinds(data + frame[:length]) == ["torn"], (size, length)
        data += frame


@pytest.mark.parametrize(
    ("failure", "expected"),
    [(None, ["full"]), (errno.ENOTSUP, ["full", "plain"]), (errno.EIO, ["full", "error"])],
)
def test_macos_is_asked_to_reach_the_disk(monkeypatch, failure, expected):
    steps = []

    def control(fd, command):
        steps.append(command)
        if failure:
            raise OSError(failure, os.strerror(failure))

    with monkeypatch.context() as macos:
        macos.setattr(sys, "platform", "darwin")
        macos.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
        macos.setattr(fcntl, "fcntl", control)
        macos.setattr(os, "fsync", lambda fd: steps.append("plain"))
        try:
            write_atomically("log", b"new")
        except OSError:
            steps.append("error")
    assert steps == expected and Path("log").exists() == ("error" not in steps)
