"""Bundles: made, signed, verified, tampered with, and read by every command."""

import json
import os
import re
import shutil
import stat
import subprocess
import threading
import warnings
import zipfile
from pathlib import Path

import pytest

import curt
from curt.sources import bundle
from curt.support import limits
from tests.helpers import DATA, PROJECT, ROOT, SAMPLES, bash, feed, payloads_of, session_of

GOLDEN = DATA / "golden" / "bundle-1.zip"
ONE = "sessions/one.curt"


def keygen(name, passphrase=""):
    command = ["ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", name]
    subprocess.run(command, check=True)
    return f"{name}@example.com {Path(f'{name}.pub').read_text()}"


def files_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_zip(path, files, method=zipfile.ZIP_DEFLATED):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files:
            archive.writestr(name, data)


def export(cli, *arguments, to="week.zip", **options):
    return cli("export", "--to", "bundle", "-o", to, *arguments, **options)


def verdict(cli, *arguments, status=0):
    return " ".join(cli("verify", *arguments, status=status).stdout.split())


@pytest.fixture
def week(cli):
    """The files of `week.zip`, which has two sessions and is signed by the one in `signers`."""
    session_of(bash("pytest"), bash("git push"), id="one")
    session_of(bash("ls", "unknown"), id="two")
    Path("signers").write_text(keygen("dev"))
    export(cli, "--sign", "dev")
    return files_of("week.zip")


def test_a_bundle_holds_the_logs_unchanged_and_nothing_else(week, store, cli):
    Path(store.root, "copies").mkdir(exist_ok=True)
    Path(store.root, "copies", "file").write_text("a copy")
    store.redaction_key()
    export(cli)
    files = files_of("week.zip")
    assert [*files] == [ONE, "sessions/two.curt", "manifest.json", "SHA256SUMS"]
    assert files[ONE] == Path(store.log_path("one")).read_bytes()
    assert stat.S_IMODE(os.stat("week.zip").st_mode) == 0o600
    manifest = json.loads(files["manifest.json"])
    assert manifest["format"] == 1 and re.fullmatch(r"2\d{3}-.*Z", manifest["created"])
    assert [log["head"] for log in manifest["logs"]] == [log["head"] for log in cli.json("verify")]
    assert [log["gaps"]["calls_without_result"] for log in manifest["logs"]] == [0, 1]


def test_a_running_session_is_bundled_whole(week, cli):
    payloads = payloads_of([bash(f"echo {n}") for n in range(15)], "live")
    writer = threading.Thread(target=feed, args=[payloads])
    writer.start()
    while True:
        export(cli)
        cli("verify", "week.zip")
        if not writer.is_alive():
            break


def test_only_a_checked_signer_is_named(week, cli):
    assert "signed by dev@example.com" in verdict(cli, "week.zip", "--signers", "signers")
    reports = cli.json("verify", "week.zip", "--signers", "signers")
    assert [report["signer"] for report in reports] == ["dev@example.com"] * 3
    unchecked = verdict(cli, "week.zip")
    assert "the signer was not checked" in unchecked and "signed by" not in unchecked
    assert {report["signer"] for report in cli.json("verify", "week.zip")} == {None}


def without(files, name):
    return [item for item in files.items() if item[0] != name]


def changed(files, name, data):
    return [*(files | {name: data}).items()]


def with_a_log_unlisted(files):
    """What someone without the key can do: drop a log, and make the checksums agree."""
    manifest = json.loads(files["manifest.json"])
    gone = manifest["logs"].pop()
    text = json.dumps(manifest).encode()
    sums = f"{bundle.sha256(text)}  manifest.json\n{bundle.sha256(files[ONE])}  {ONE}\n"
    return without(files | {"manifest.json": text, "SHA256SUMS": sums}, gone["file"])


def cut_at_a_frame(log):
    return log[: log.rindex(b"\x28\xb5\x2f\xfd")]


TAMPERING = {
    "changed or cut": [
        lambda f: changed(f, ONE, f[ONE][:50] + b"x" + f[ONE][51:]),
        lambda f: changed(f, ONE, cut_at_a_frame(f[ONE])),
        lambda f: changed(f, ONE, f["sessions/two.curt"]),
        lambda f: changed(f, ONE, b""),
    ],
    "is missing": [
        lambda f: without(f, ONE),
        lambda f: without(f, "manifest.json"),
        lambda f: without(f, "SHA256SUMS"),
    ],
    "was added": [
        lambda f: changed(f, "sessions/three.curt", f[ONE]),
        lambda f: changed(f, "../escaped.curt", f[ONE]),
        lambda f: changed(f, "notes\x1b[2J.txt", b"hello"),
    ],
    "more than once": [
        lambda f: [*f.items(), (ONE, f[ONE])],
        lambda f: [*f.items(), (ONE.replace("/", "\\"), b"")],
        lambda f: [("manifest.json", b"{}"), *f.items()],
    ],
    "one was changed": [
        lambda f: changed(f, "manifest.json", f["manifest.json"].replace(b": 1,", b": 2,", 1)),
        lambda f: changed(f, "SHA256SUMS", f["SHA256SUMS"][:-10]),
    ],
    "signature does not hold": [with_a_log_unlisted, lambda f: changed(f, "SHA256SUMS.sig", b"")],
}


@pytest.mark.parametrize("complaint", TAMPERING)
def test_tampering_is_found(complaint, week, cli, home):
    for tamper in TAMPERING[complaint]:
        write_zip("week.zip", tamper(week))
        for signers in ([], ["--signers", "signers"]):
            said = verdict(cli, "week.zip", *signers, status=1)
            assert complaint in said and "\x1b" not in said
        if "signature" not in complaint:  # no other command passes over it in silence
            assert "week.zip" in cli.execute(["ls", "week.zip"], b"").stderr.decode()
    assert not (home / "escaped.curt").exists()


def test_a_cut_zip_is_found_in_a_folder(week, cli):
    os.mkdir("team")
    shutil.copy("week.zip", "team")
    Path("team/cut.zip").write_bytes(Path("week.zip").read_bytes()[:-200])
    assert "cut short" in verdict(cli, "team", status=1)
    assert "team/cut.zip: the zip is cut short" in cli("ls", "team").stderr


def test_the_wrong_signer_namespace_or_none(week, cli, store):
    def refusal(signers="signers", target="week.zip"):
        return verdict(cli, target, "--signers", signers, status=1)

    Path("others").write_text(keygen("other"))
    assert "is not an allowed signer" in refusal("others")
    Path("for-git").write_text(Path("signers").read_text().replace(" ", ' namespaces="git" ', 1))
    assert "namespace" in refusal("for-git")
    sign = ["ssh-keygen", "-Y", "sign", "-f", "dev", "-n", "git"]
    for_git = subprocess.run(sign, input=week["SHA256SUMS"], capture_output=True).stdout
    write_zip("week.zip", changed(week, "SHA256SUMS.sig", for_git))
    assert "namespace" in refusal()
    write_zip("week.zip", without(week, "SHA256SUMS.sig"))
    assert "its signature was removed" in refusal()
    assert "it is not signed" in verdict(cli, "week.zip")
    assert "no signature covers it" in refusal(target=store.log_path("one"))


def test_signers_as_people_save_them(week, cli):
    line = Path("signers").read_text().strip()
    key = line.partition(" ")[2]
    for data in (
        f"\ufeff{line}\r\n".encode(),
        f"# the team\r\n\r\n{line}".encode("utf-16"),
        line.replace(" ", "\t").encode(),
        f'dev@example.com,old@example.com namespaces="git,curt-manifest" {key}'.encode(),
        f'git@example.com namespaces="git" {key}\n{line}'.encode(),
    ):
        Path("signers").write_bytes(data)
        assert "signed by dev@example.com," in verdict(cli, "week.zip", "--signers", "signers")
    assert "not a list of signers" in cli.error("verify", "week.zip", "--signers", "dev.pub")


def test_a_key_with_a_passphrase_signs_through_the_agent(week, cli, home):
    Path("signers").write_text(keygen("locked", "open sesame"))
    before = Path("week.zip").read_bytes()
    for key in ("locked", "locked.pub"):
        failed = export(cli, "--sign", key, status=2, before=os.setsid)  # so with no terminal
        assert "could not sign" in failed.stderr
    assert Path("week.zip").read_bytes() == before and not [*Path().glob(".week*")]
    (askpass := home / "askpass").write_text("#!/bin/sh\necho open sesame\n")
    askpass.chmod(0o700)
    script = f"ssh-add -q locked && {cli.program} export --to bundle --sign locked.pub -o a.zip"
    asking = {"SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force"}
    subprocess.run(["ssh-agent", "sh", "-c", script], check=True, env=os.environ | asking)
    assert "signed by locked@" in verdict(cli, "a.zip", "--signers", "signers")


def test_without_ssh_keygen(week, cli, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert "openssh-client" in export(cli, "--sign", "dev", status=2).stderr
    assert "openssh-client" in cli.error("verify", "week.zip", "--signers", "signers")
    assert "the signer was not checked" in verdict(cli, "week.zip")


def test_a_bundle_that_was_zipped_again(week, cli):
    litter = [("week/", b""), ("week/.DS_Store", b"x"), ("__MACOSX/week/._manifest.json", b"x")]
    for files in (
        [*litter, *((f"week/{name}", week[name]) for name in sorted(week))],
        [(f"./{name}", data) for name, data in week.items()],
        [(name.replace("/", "\\"), data) for name, data in week.items()],
    ):
        write_zip("again.zip", files)
        cli("verify", "again.zip", "--signers", "signers")
        assert len(cli.json("ls", "again.zip")) == 2


def test_an_unzipped_bundle_does_not_pass_for_a_checked_one(week, cli):
    shutil.unpack_archive("week.zip", "week")
    assert "its manifest was not checked" in cli("verify", "week").stderr
    assert "no signature covers it" in verdict(cli, "week", "--signers", "signers", status=1)


def test_bombs_are_refused(week, cli, monkeypatch):
    write_zip("bomb.zip", week.items(), zipfile.ZIP_BZIP2)
    assert "other than deflate" in verdict(cli, "bomb.zip", status=1)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.MIB)
    write_zip("bomb.zip", changed(week, ONE, bytes(2 * limits.MIB)))
    assert "larger than the limit" in verdict(cli, "bomb.zip", status=1)
    assert "larger than the limit" in cli.error("ls", "bomb.zip")


def test_a_manifest_cannot_name_a_path_or_a_later_format(week, cli):
    for old, new, status, complaint in (
        (ONE.encode(), b"sessions/../../one.curt", 1, "is not a manifest"),
        (b'"format": 1', b'"format": 2', 2, "upgrade curt"),
    ):
        text = week["manifest.json"].replace(old, new)
        files = week | {"manifest.json": text, "SHA256SUMS": bundle.checksums(text, [])}
        write_zip("odd.zip", files.items())
        done = cli("verify", "odd.zip", status=status)
        assert complaint in done.stdout + done.stderr


def test_damage_is_bundled_and_declared(week, cli, store):
    log = Path(store.log_path("one"))
    log.write_bytes(week[ONE][:-70])
    assert "torn" in export(cli).stderr
    assert files_of("week.zip")[ONE] == log.read_bytes()
    said = verdict(cli, "week.zip", status=1)
    assert "torn already when it was bundled" in said and "week.zip: intact" in said


def test_an_outsider_needs_no_curt(week):
    page = (ROOT / "docs/reference/bundles.md").read_text()
    script = re.search(r"## Checking without curt.*?```sh\n(.*?)```", page, re.S)[1]
    script = script.partition("\n")[2]  # its first line unzips
    added = changed(week, "sessions/three.curt", b"x")
    cases = [(week.items(), True), (added, False), (with_a_log_unlisted(week), False)]
    cases += [(changed(week, ONE, b""), False), (without(week, ONE), False)]
    for files, is_sound in cases:
        write_zip("week.zip", files)
        shutil.rmtree("week", ignore_errors=True)
        shutil.unpack_archive("week.zip", "week")
        done = subprocess.run(["sh", "-ec", script], cwd="week", capture_output=True)
        assert (done.returncode == 0) == is_sound, done.stderr


def test_a_check_does_not_pass_without_the_logs_of_a_changed_bundle(week, cli):
    Path("team").mkdir()
    export(cli, "two", to="team/whole.zip")
    check = ("audit", "team", "--check", "--only", "destructive")
    cli(*check)
    write_zip("team/cut.zip", (week | {ONE: week[ONE][:-80]}).items())
    assert "not all of team/cut.zip was read" in cli(*check, status=2).stderr
    Path("team/cut.zip").write_bytes(Path("week.zip").read_bytes()[:500])
    assert "not all of team/cut.zip was read" in cli(*check, status=2).stderr


def test_the_golden_bundle(cli):
    signers = GOLDEN.with_suffix(".signers")
    assert "signed by dev@example.com" in verdict(cli, GOLDEN, "--signers", signers)
    assert [session["calls"] for session in cli.json("ls", GOLDEN)] == [8, 4]


def test_the_longest_log_of_a_session_counts_once(week, cli, store):
    export(cli, to="team/a/1.zip")
    feed([*payloads_of([bash("pytest"), bash("git push"), bash("date")], "one")][6:])
    export(cli, "one", to="team/a/2.zip")
    export(cli, "team/a/1.zip", to="team/z.zip")
    Path("team/one.curt").write_bytes(week[ONE])
    listed = cli("ls", "team", "--format", "json")
    assert {s["id"]: s["calls"] for s in json.loads(listed.stdout)} == {"one": 3, "two": 1}
    assert listed.stderr == "" and len(curt.read("team/a/2.zip/on").calls) == 3
    cli("verify", "team", "--format", "json", "-o", "heads.json")
    cli("verify", "team", "--expect", "heads.json")
    cli("rm", "one", "--yes")
    session_of(bash("whoami"), id="one")
    export(cli, "one", to="team/a/3.zip")
    assert "does not continue it" in cli("ls", "team").stderr


def test_transcripts_are_imported_first(cli, home, store):
    transcripts = home / ".claude" / "projects" / "shop"
    transcripts.mkdir(parents=True)
    for id, project in (("seen", PROJECT), ("missed", PROJECT), ("private", "/home/dev/diary")):
        call = {"type": "tool_use", "id": f"{id}-2", "name": "Bash", "input": {"command": "date"}}
        line = {"type": "assistant", "sessionId": id, "uuid": id, "parentUuid": None}
        line |= {"cwd": project, "timestamp": "2026-12-01T10:00:00Z"}
        line["message"] = {"id": id, "role": "assistant", "content": [call]}
        (transcripts / f"{id}.jsonl").write_text(json.dumps(line) + "\n")
    session_of(bash("ls"), id="seen")

    def bundled(*arguments):
        export(cli, *arguments)
        logs = json.loads(files_of("week.zip")["manifest.json"])["logs"]
        return {log["session"]: log["gaps"]["calls_from_transcripts"] for log in logs}

    assert bundled() == {"seen": 1}
    assert bundled("--project", PROJECT) == {"seen": 1, "missed": 1}
    assert not os.path.exists(store.log_path("private"))
    assert cli.json("import")["new_sessions"] == 1


READERS = [
    ["ls"],
    ["grep", "push"],
    ["cost"],
    ["audit"],
    ["suggest"],
    ["replay", "--rules", SAMPLES / "team.pr"],
    ["sql", "select tool, count(*) from calls group by 1 order by 1"],
    ["export", "--to", "jsonl"],
    ["export", "--to", "otlp"],
    ["log", "/home/dev/shop", "--patch", "--from"],
]


@pytest.fixture
def team(cli):
    """The same logs, loose in `loose` and in overlapping bundles in `team`."""
    os.mkdir("loose")
    for name in ("careful", "hasty"):
        shutil.copy(SAMPLES / f"{name}.curt", "loose")
    export(cli, "loose/careful.curt", to="team/a/1.zip")
    export(cli, "loose", to="team/b/1.zip")


@pytest.mark.parametrize("command", READERS, ids=lambda command: command[0])
def test_commands_read_bundles_as_they_read_logs(command, team, cli):
    expected = cli(*command, "loose")
    assert expected.stdout + expected.stderr
    for source in ("team/b/1.zip", "team"):
        done = cli(*command, source)
        assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)


def test_commands_that_take_one_session(team, cli):
    assert "name one as team/b/1.zip/ID" in cli.error("show", "team/b/1.zip")
    assert "starts with `abcd`" in cli.error("show", "team/abcd")
    for name in ("team/b/1.zip/d847", "team/d847", cli.json("ls", "team")[0]["path"]):
        assert curt.read(name).calls
    assert cli("show", "team/d847").stdout == cli("show", "loose/hasty.curt").stdout
    assert cli("restore", "team/d847").stdout == cli("restore", "loose/hasty.curt").stdout
    cli("diff", "team/a/1.zip", "loose/careful.curt", "--check")
    assert "can be followed" in cli.error("show", "team/d847", "--follow")


def test_an_id_that_names_its_type_is_found_in_a_folder(cli):
    session_of(bash("ls"), id="ses_d3566544cffeD8GiD1G62w7284")
    export(cli, to="team/1.zip")
    assert len(curt.read("team/ses_d3566544c").calls) == 1


def test_commands_that_change_the_store(team, cli):
    assert "changes no bundle" in cli.error("scrub", "team")
    assert "deletes nothing else" in cli.error("rm", "team/a/1.zip", "--yes")
    assert cli.json("import", "team")["new_sessions"] == 2
    for calls in ([bash("ls")], [bash("ls"), bash("date")]):  # a bundle that is replaced
        session_of(*calls, id="grows")
        export(cli, "grows")
        assert cli.json("import", "week.zip", "--store", "other")["calls"] == 1
