"""Copies of files: what is kept, what is left out, and what deletes them."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import random
import resource
import signal
import subprocess
import sys
import tarfile
import time
import zipfile
from functools import partial
from pathlib import Path

import pytest
import zstandard

from curt.redaction.contents import refilled
from curt.redaction.redactor import Redaction
from curt.store import copier as reasons
from curt.store.copier import Copier
from curt.store.copies import DAMAGED, EXPIRED, REMOVED, Copies
from curt.support import limits
from tests.helpers import bash, decision, everything_in, hook, noise, policy_file, pre, session_of

TOKEN = "ghp_" + noise(36)
KIB, MIB, HOUR, DAY = 1 << 10, 1 << 20, 3600, 24 * 3600


@pytest.fixture
def copies(store):
    return Copies(store)


@pytest.fixture
def keep(store):
    def keep(name, data=None, session="s1", **options):
        if data is not None:
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
        with Copier(store, session, **options) as copier:
            return copier.keep(os.path.abspath(name))

    return keep


@pytest.fixture
def wait(monkeypatch):
    """Let time pass: the clock moves past a tick, and all that the store holds grows older."""

    def wait(seconds=0):
        for path in Path(os.environ["CURT_HOME"], "copies").rglob("*"):
            then = path.stat().st_mtime - seconds
            os.utime(path, (then, then))
        monkeypatch.setattr(reasons, "_TICK_NS", 0)

    return wait


def held(store):
    """Every byte of the copies' folder, unpacked."""
    files = [path.read_bytes() for path in Path(store.root, "copies").rglob("*") if path.is_file()]
    return b"".join(
        zstandard.decompress(data) if data.startswith(zstandard.FRAME_HEADER) else data
        for data in files
    )


def incompressible(size, seed):
    return b"\0" + random.Random(seed).randbytes(size - 200)


def test_any_bytes_come_back_exactly(keep, copies):
    rng = random.Random(1)
    pieces = [*codecs.BOM_UTF8, 0xFF, 0xFE, 0, 0xD8, 0xE9, *b"a\r\n\t\x1b[m"]
    for _ in range(200):
        start = rng.choice([b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE])
        data = start + bytes(rng.choices(pieces, k=rng.randrange(12)))
        copy = copies.get(keep("file", data).id)
        assert (copy.data, copy.gone, copy.placeholder_lines) == (data, "", ())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be"])
def test_only_the_secret_changes(keep, copies, store, encoding):
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    text = f"{mark}café\r\n\tpush with {TOKEN}\r\nno final newline"
    kept = keep("notes.txt", text.encode(encoding))
    copy = copies.get(kept.id)
    assert copy.data == store.redactor().text(text).encode(encoding)
    assert TOKEN not in copy.data.decode(encoding)
    assert copy.placeholder_lines == (2,)
    assert refilled(copy.data, TOKEN.encode(), store.redactor()) == text.encode(encoding)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", "PORT=3000\nMAILGUN={}\nDATA=./var/uploads/images\n"),
        ("deploy/prod.env", "export WEBHOOK_SIGNING='{}'"),
        ("config/master.key", "{}"),
        ("secrets/db", "{}\n"),
        ("db_password.txt", "{}\r\n"),
        (".vault-token", "{}"),
        ("secrets.yaml", "mailgun: {}\n"),
    ],
)
def test_a_name_gives_a_secret_away(keep, copies, store, name, text):
    secret = noise(32)
    before, _, after = text.partition("{}")
    copy = copies.get(keep(name, text.format(secret)).id).data.decode()
    assert copy.removeprefix(before).removesuffix(after).startswith("REDACTED-")
    assert copy.endswith(after)
    assert secret not in copy
    original = Path(name).read_bytes()
    assert refilled(copy.encode(), original, store.redactor(), name) == original
    assert not copies.get(keep("commits.txt", f"{noise(32)} is the first\n").id).is_redacted


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("release.keystore", b"\0\1"),
        ("client.p12", b"\xff\x81"),
        ("Default/Cookies", b"SQLite format 3\0"),
        ("renamed", b"\x03\xd9\xa2\x9a\x67\xfb\x4b\xb5"),
        ("server.der", b"\x30\x82\x04\xa4\x02\x01\x00\x02\x82"),
        ("app.db", b"\0\1" + TOKEN.encode() + b"\0"),
        ("no-mark.txt", TOKEN.encode("utf-16-le")),
        ("no-mark.txt", TOKEN.encode("utf-16-be")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_binary_credentials_are_left_out(keep, copies, name, data):
    assert keep(name, data).left_out == reasons.CREDENTIALS
    assert not copies.ids()


def zipped(name, data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return packed.getvalue()


def tarred(name, data):
    packed, member = io.BytesIO(), tarfile.TarInfo(name)
    member.size = len(data)
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        partial(zipped, "a.txt"),
        partial(tarred, "a.txt"),
        lambda data: zipped("inner.tgz", tarred("a.txt", data)),
        *(module.compress for module in (gzip, bz2, lzma, zstandard)),
    ],
)
def test_an_archive_is_copied_unless_a_secret_is_inside(keep, copies, pack):
    clean = pack(b"notes\n" * 99)
    assert copies.get(keep("talk.key", clean).id).data == clean
    assert keep("b", pack(b"notes\n" * 99 + TOKEN.encode())).left_out == reasons.CREDENTIALS


def test_an_archive_that_cannot_be_cleared_is_left_out(keep, monkeypatch):
    monkeypatch.setattr(limits, "ARCHIVE_COPY_BYTES", 20 * KIB)
    for data in (
        tarred("app/release.jks", b"\0\1"),
        zipped("a.txt", TOKEN)[:-9],
        gzip.compress(bytes(21 * KIB)),
        b"7z\xbc\xaf\x27\x1c\0",
    ):
        assert keep("backup", data).left_out == reasons.CREDENTIALS


def test_what_is_not_copied(keep, store):
    store.set_redaction(Redaction(copy_file_mb=1))
    assert keep("fits", bytes(MIB)).id
    os.symlink("fits", "link")
    os.mkfifo("pipe")
    assert keep("large", bytes(MIB + 1)).left_out == reasons.TOO_LARGE
    assert {keep(name).left_out for name in ("link", "pipe", ".")} == {reasons.NOT_A_FILE}
    assert keep("absent").left_out == reasons.MISSING
    assert keep(f"{store.root}/redaction.json").left_out == reasons.IN_STORE
    assert keep("new", "text", seconds=-1).left_out == reasons.NO_TIME


def test_an_id_needs_the_key_and_leads_nowhere_else(keep, copies, store):
    id = keep("number", "1234").id
    assert keep("same", "1234", session="s2").id == id
    assert copies.ids() == {id}
    assert not any(path.stat().st_mode & 0o77 for path in Path(store.root).rglob("*"))
    for bad in (
        "",
        "../../redaction.key",
        f"{store.root}/redaction.key",
        f"{id}\n",
        "\0",
        "f" * 32,
    ):
        assert copies.get(bad).gone == EXPIRED
    os.unlink(f"{store.root}/redaction.key")
    assert keep("again", "1234").id != id
    assert copies.get(id).data == b"1234"


def test_an_unchanged_file_is_not_read(keep, wait):
    first = keep("a", "one")
    assert keep("a", seconds=-1).left_out == reasons.NO_TIME  # it could change within this tick
    wait()
    keep("a")
    assert keep("a", seconds=-1) == keep("a", session="s2", seconds=-1) == first
    before = os.stat("a")
    time.sleep(0.02)
    Path("a").write_text("two")
    os.utime("a", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert keep("a").id != first.id


def test_a_text_that_is_slow_to_redact_is_tried_once(keep, wait, monkeypatch):
    monkeypatch.setattr(limits, "REDACTING_COPY_SECONDS", 0.05)
    wait()
    assert keep("slow", "cred=" * 100_000).left_out == reasons.TOO_SLOW
    assert keep("slow", seconds=-1).left_out == reasons.TOO_SLOW


def test_damage_is_noticed_and_mended(keep, copies, wait):
    wait()
    id, other = keep("a", "some words").id, keep("b", "others").id
    path = Path(copies.find(id)[0])
    whole = path.read_bytes()
    for at in range(len(whole)):
        for bad in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            path.write_bytes(bad)
            assert copies.get(id).gone == DAMAGED
    path.write_bytes(Path(copies.find(other)[0]).read_bytes())
    assert copies.get(id).gone == DAMAGED
    wait(2 * HOUR)
    assert copies.get(keep("a").id).data == b"some words"


def test_copies_expire_by_their_last_use(keep, copies, wait, store):
    unused, used = keep("a", "a").id, keep("b", "b").id
    draft = Path(copies.small(used), f".{used}.0.tmp")
    draft.write_text("left by a crash")
    wait(10 * DAY)
    keep("b")
    assert copies.has(unused)
    assert not draft.exists()
    wait(5 * DAY)
    store.set_redaction(Redaction(copies=False))
    assert keep("b").left_out == reasons.TURNED_OFF
    assert (copies.get(unused).gone, copies.get(used).data) == (EXPIRED, b"b")


def test_a_burst_leaves_the_small_copies(keep, copies, wait, store):
    store.set_redaction(Redaction(enabled=False, copy_total_mb=16))
    precious = [keep("a", "notes").id, keep("b", incompressible(40 * KIB, 0)).id]
    wait(3 * DAY)
    with Copier(store, "s2") as copier:
        burst = [copier.keep_bytes(incompressible(MIB, seed), "") for seed in range(20)]
    assert burst[-1].left_out == reasons.NO_ROOM
    assert all(map(copies.has, precious + [kept.id for kept in burst if kept.id]))
    assert copies.size() <= 16 * MIB
    for seed in range(12):  # and smaller files still get in
        precious.append(keep("c", incompressible(100 * KIB, seed)).id)
    assert all(map(copies.has, precious))


def test_the_copy_unused_for_longest_makes_room(keep, copies, wait, store):
    store.set_redaction(Redaction(enabled=False, copy_total_mb=16))
    ids = []
    for n in range(4):
        ids.append(keep(f"f{n}", incompressible(2 * MIB, n)).id)
        wait(DAY)
    keep("f0")
    assert keep("new", incompressible(2 * MIB, 9)).id
    assert [*map(copies.has, ids)] == [True, False, True, True]


def test_a_failed_write_is_reported_and_leaves_nothing(keep, copies, cli):
    keep("first", "text")
    Path("big").write_bytes(incompressible(MIB, 0))
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8 * KIB, limit[1]))
    try:
        kept = keep("big")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert kept.left_out == "copying failed: File too large"
    assert not os.listdir(copies.large)
    size, failure = (f["message"] for f in cli.json("doctor", status=1) if f["check"] == "copies")
    assert "1 in 0.0 of 1,024 MiB" in size
    assert failure.endswith("File too large")
    assert copies.get(keep("big").id).data == Path("big").read_bytes()


WRITER = """
import itertools
from curt.store.copier import Copier, Store
for n in itertools.count():
    with Copier(Store(), "s1") as copier:
        print(copier.keep_bytes(b"line %d\\n" % n * 5000, "").id, flush=True)
"""


def test_writers_that_race_and_are_killed_leave_no_bad_copy(copies, store, scale):
    for _ in range(scale(1, 30)):
        command = [sys.executable, "-c", WRITER]
        writers = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
        told = set()
        for writer in writers:
            with writer:
                told |= {writer.stdout.readline().strip() for _ in range(30)}
                writer.send_signal(signal.SIGKILL)
        assert told <= copies.ids()
        assert all(copies.id_of(copies.get(id).data) == id for id in copies.ids())
        store.remove([session_of(bash("ls")).path])
        assert not copies.size()


def test_rm_deletes_the_copies_that_only_its_sessions_use(keep, copies, wait, cli):
    wait()
    for id in ("s1", "s2"):
        session_of(bash("ls"), id=id)
    own, shared = keep("a", "private").id, keep("b", "shared").id
    keep("b", session="s2")
    cli("rm", "s1", "--yes")
    assert (copies.get(own).gone, copies.get(shared).data) == (REMOVED, b"shared")
    cli("rm", "s2", "--yes")
    assert not copies.ids()
    assert copies.get(keep("b", session="s3").id).data == b"shared"


def test_scrub_reaches_copies_and_keeps_their_ids(keep, copies, store, cli):
    leak = "acme" + noise(20)
    for id in ("s1", "s2"):
        session_of(bash("ls"), id=id)
    text = keep("a", f"one\r\n{leak}\r\n".encode("utf-16")).id
    binary = keep("b", f"\0{leak}", session="s2").id
    assert "redacted again: 1" in cli("scrub", "s1", "--pattern", leak).stderr
    assert copies.has(binary)
    assert "deleted: 1" in cli("scrub", "--pattern", leak).stderr
    assert keep("a").id == text  # the file still holds the secret, which must not come back
    assert copies.get(text).data.decode("utf-16").startswith("one\r\nREDACTED-custom-")
    assert copies.get(text).placeholder_lines == (2,)
    assert copies.get(binary).gone == REMOVED
    assert leak.encode() not in held(store).replace(b"\0", b"")


@pytest.mark.parametrize("what", ["copies", "outputs"])
def test_turning_copies_off_and_on(keep, copies, cli, what):
    session_of(bash("ls"))
    id = keep("a", "one").id
    assert "stay until they expire" in cli("redaction", f"--no-{what}").stderr
    assert "turned off" in cli("init", "--no-resident").stdout
    assert keep("a").left_out == reasons.TURNED_OFF
    assert keep("b", "two", even_if_off=True).id
    assert copies.has(id)
    cli("scrub")
    assert copies.get(id).gone == REMOVED
    assert "kept for 3 days" in cli("redaction", f"--{what}", "--copy-days", "3").stdout
    assert "Copies of uncommitted files are kept" in cli("init", "--no-resident").stdout
    assert copies.get(keep("a").id).data == b"one"


def test_with_redaction_off_a_copy_is_exact(keep, copies, wait, store):
    wait()
    assert copies.get(keep(".env", f"A={TOKEN}\nB={noise(32)}").id).is_redacted
    store.set_redaction(Redaction(enabled=False))
    assert copies.get(keep(".env").id).data == Path(".env").read_bytes()


def test_what_the_hook_keeps_stays_in_the_store_until_rm(project, copies, store, cli):
    words, secret = "an idea for later", noise(32)
    Path("NOTES.md").write_text(words)
    Path(".env").write_text(f"MAILGUN={secret}\n")
    hook(pre("rm NOTES.md .env") | {"cwd": str(project)}, mode="shadow")
    assert len(copies.ids()) == 2
    assert words.encode() in held(store)
    assert secret.encode() not in held(store)
    assert words not in everything_in(store.sessions) + cli("export", "s1", "--to", "jsonl").stdout
    cli("rm", "s1", "--yes")
    assert not copies.ids()


def test_protect_curt_covers_the_copies(project, copies):
    rules = policy_file("block WebFetch")
    commands = [f"rm -r {copies.folder}", "curt redaction --no-copies", f"du {copies.folder}"]
    replies = [
        hook(pre(command, id=f"c{n}") | {"cwd": str(project)}, rules)
        for n, command in enumerate(commands)
    ]
    assert [decision(reply) for reply in replies] == ["ask", "ask", None]
