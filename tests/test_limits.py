"""Past a limit comes a clear refusal, in a process that may use only so much memory."""

import itertools
import json
import os
import re
import resource
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
import regress
import zstandard
from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.log import frames
from curt.support import limits, regexes
from tests.helpers import (
    SAMPLES,
    bash,
    decision,
    examples,
    hook,
    payload,
    policy,
    policy_file,
    pre,
    session_of,
)

ENFORCE = ("--rules", "recommended", "--mode", "enforce")
SLOW = "a" * 60 + "!"


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (600 * limits.MIB,) * 2)


def oversized(event="PreToolUse"):
    spoof = {"session_id": "other", "tool_use_id": "other", "content": "x" * limits.PAYLOAD_BYTES}
    return payload(event, tool_name="Write", tool_input=spoof, tool_use_id="c1")


def nested(levels):
    return json.dumps(pre("HERE")).replace('"HERE"', "[" * levels + "]" * levels).encode()


@pytest.mark.parametrize("sent", [oversized, lambda: nested(200), lambda: nested(100_000)])
def test_a_payload_past_a_limit_is_a_marked_stub_and_is_denied(cli, sent):
    done = cli("record", *ENFORCE, stdin=sent(), before=capped)
    assert decision(done) == "deny" and "limit" in done.stdout
    session = curt.read("s1")
    assert [(call.id, call.input, call.outcome) for call in session.calls] == [
        ("c1", None, "refused")
    ]
    assert (session.events[-1].name, session.events[-1].call) == ("stub", "c1")
    assert "only a stub" in cli("show", "s1").stdout


def test_without_a_policy_a_stub_is_recorded_and_the_agent_goes_on(cli):
    for event in ("PreToolUse", "PostToolUse"):
        done = cli("record", stdin=oversized(event), status=1, before=capped)
        assert done.stdout == "" and "32 MiB" in done.stderr
    assert [call.outcome for call in curt.read("s1").calls] == ["ok"]


def test_deep_nesting_in_a_file_is_kept_as_text(cli):
    Path("deep.jsonl").write_bytes(nested(600))
    cli("import", "deep.jsonl")
    assert "[" * 400 in json.dumps(curt.read("s1").calls[0].input)
    assert cli.json("diff", "s1", "s1")["same"]


def bomb(byte, size, declared):
    packer = zstandard.ZstdCompressor().compressobj(size if declared else -1)
    return (
        b"".join(packer.compress(byte * limits.MIB) for _ in range(size // limits.MIB))
        + packer.flush()
    )


@pytest.mark.parametrize("kind", ["transcript", "sealed", "undeclared", "many frames", "torn"])
def test_a_compression_bomb(cli, kind):
    size = 200 if kind == "many frames" else 700
    frame = bomb(b"x", size * limits.MIB, declared=kind != "undeclared")
    data = (
        frame if kind in ("transcript", "torn") else (frame + frames.seal(frame, frames.Head())) * 6
    )
    name = "x.jsonl.zst" if kind == "transcript" else "x.curt"
    Path(name).write_bytes(data)
    assert "larger than the limit" in cli.error("show", name, before=capped)


def test_a_zip_bomb_and_a_zip_that_names_places(cli, home):
    with zipfile.ZipFile("x.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.curt", b" " * (limits.UNPACKED_BYTES + 1))
    assert "larger than the limit" in cli.error("ls", "x.zip", before=capped)
    document = cli("export", SAMPLES / "hasty.curt", "--to", "conversation").stdout
    with zipfile.ZipFile("x.zip", "w") as archive:
        archive.writestr(
            "../../out.curt", document.replace(curt.read(SAMPLES / "hasty.curt").id, "../../out")
        )
    cli("import", "x.zip")
    assert [path.parent.name for path in home.rglob("*out*.curt")] == ["sessions"]


def test_huge_files(cli):
    Path("endless.pr").symlink_to("/dev/zero")
    assert "limit of 4 MiB" in cli.error("check", "endless.pr", before=capped)
    with open("huge.jsonl", "wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    assert "limit of 1,024 MiB" in cli.error("show", "huge.jsonl", before=capped)


@pytest.mark.parametrize(
    "padding",
    [
        "ls && " * limits.ACTIONS,
        "ls;" * limits.MIB,
        "ls|" * 4000,
        f"echo {'x' * limits.COMMAND_CHARACTERS}; ",
    ],
    ids=["actions", "words", "sources", "long"],
)
def test_padding_does_not_hide_a_command(cli, padding):
    done = cli("record", *ENFORCE, stdin=pre(f"{padding}git push -f"), before=capped)
    assert decision(done) == "deny" and "limit" in done.stdout
    assert cli.json("replay", "--rules", "recommended")["calls"][0]["rule"] == "curt-limit"


LARGE = {
    "files": "git add " + " ".join(f"src/part_{n}.py" for n in range(5000)),
    "document": "cat > data.csv <<'END'\n" + "1,some text\n" * 200_000 + "END",
    "script": "set -e\n" + "\n".join(f"cp a{n} b{n}" for n in range(3000)),
    "chain": " && ".join(f"touch a{n}" for n in range(5000)),
}


@pytest.mark.parametrize("kind", LARGE)
def test_a_large_call_is_judged_to_its_end(cli, kind):
    done = cli("record", *ENFORCE, stdin=pre(f"{LARGE[kind]}\ngit reset --hard"), before=capped)
    assert decision(done) == "ask" and "discard work" in done.stdout


def test_many_quick_searches_do_not_use_up_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.02)
    command = "rm " + " ".join(f"src/old/part_{n}.py" for n in range(2000))
    gate = curt.Gate(curt.load_policy("recommended"), "/p")
    assert gate.call("1", "Bash", {"command": command}).action == "allow"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.pr", "map Bash.command /^(a|aa)+$/ as x\nblock x"),
        ("a.pr", 'rewrite Bash.command /(a|aa)+$/ to "b"'),
        ("a.rules", "map Bash.command /^(a|aa)+$/ as x\nblock x"),
    ],
)
def test_a_slow_pattern_neither_hangs_nor_passes(monkeypatch, name, text):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.1)
    line = SLOW.replace("!", "c")
    assert decision(hook(pre(line), policy_file(text, name))) == "deny"
    assert "ran past its limit" in curt.read("s1").calls[0].verdict.reason
    assert decision(hook(pre("ls", id="c2"), name)) is None


def test_a_slow_pattern_in_a_real_hook_and_in_replay(cli):
    rules = os.path.abspath(policy_file("map Bash.command /^(a|aa)+$/ as x\nblock x"))
    assert "deny" in cli("record", "--rules", rules, stdin=pre(SLOW)).stderr
    assert cli.json("replay", "--rules", rules)["summary"]["deny"] == 1


def test_a_pattern_that_only_looks_slow_gives_its_true_answer():
    gate = curt.Gate(policy("map Bash.command /^(\\w+ )*DROP/i as x\nblock x"))
    lines = ("a b drop", "a b keep", "é " * 100_000 + "drop")
    assert [gate.call("1", "Bash", {"command": line[:99]}).action for line in lines[:2]] == [
        "deny",
        "allow",
    ]
    assert regexes.spans(r"(\w+ )*(?P<secret>drop)", lines[2]) == [(200_000, 200_004)]


def test_a_slow_redaction_pattern_lets_nothing_through(cli):
    cli("redaction", "--add", "(a|aa)+$")
    cli("record", stdin=pre(SLOW))
    assert curt.read("s1").calls[0].command.startswith("REDACTED-unchecked-")


def test_a_net_with_too_many_states_to_count_still_runs(cli, scale, monkeypatch):
    most = scale(1000, 100_000)
    monkeypatch.setattr("curt.policy.nets.analysis.MOST_STATES", most)
    monkeypatch.setattr("curt_cli.views.check.MOST_STATES", most)
    session_of(bash("ls"))
    moves = [{"name": to, "tools": ["Bash"], "inputs": ["a"], "outputs": [to]} for to in "bcd"]
    net = {"name": "n", "places": [*"abcd"], "initialMarking": {"a": 10**6}, "transitions": moves}
    rules = policy_file(json.dumps(net), "net.json")
    assert f"over {most:,}" in cli("check", rules, **scale({}, {"before": capped})).stdout
    assert cli.json("replay", "--rules", rules)["summary"]["allow"] == 1


PIECES = [*"ab-.*+?|()[]^$", "{2}", "{0,1}", "{", "}", r"\b", r"\(", r"\|", "(?:", "(?!", r"\x61"]


@examples(500)
@given(st.lists(st.sampled_from([*PIECES, "a", "b", "ab"]), max_size=7).map("".join))
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_quick_test_before_a_regex_never_hides_a_match(pattern):
    texts = ["".join(each) for n in range(4) for each in itertools.product("ab-(", repeat=n)]
    ruled_out = [text for text in texts if regexes.required_text(pattern) not in text]
    with suppress(re.error):
        assert not any(map(re.compile(pattern).search, ruled_out))
    with suppress(regress.RegressError):
        assert not any(map(regress.Regex(pattern).find, ruled_out))


def test_many_slowish_searches_share_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.2)
    slowish = "map Bash.command /^(a|aa)+$/ as x\n"
    call = ("1", "Bash", {"command": "a" * 18 + "!"})
    assert curt.Gate(policy(slowish + "block x")).call(*call).action == "allow"
    assert curt.Gate(policy(slowish * 1000 + "block x")).call(*call).rule == "curt-limit"


@pytest.mark.parametrize("kind", ["run", "write"])
def test_many_stars_in_a_pattern_are_no_trouble(kind):
    gate = curt.Gate(policy(f'map {kind} "{"*a" * 20}*b" as x\nblock x'), "/b")
    near, exact = "a" * 60 + "bc", "a" * 60 + "b"
    assert gate.call("1", "Bash", {"command": f"{near} > {near}"}).action == "allow"
    assert gate.call("2", "Bash", {"command": f"{exact} > {exact}"}).rule == "block-x"
