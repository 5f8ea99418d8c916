"""The gate with a damaged log, with nothing to enforce, and with secrets in its calls."""

import json
import os
import random
import shutil
from itertools import count
from pathlib import Path

import pytest

import curt
from curt.log import frames
from curt.store.recording import Recording
from tests.helpers import decision, everything_in, hook, noise, payload, policy_file, pre

RULES = """
map run "git push" as push
map run "sudo" as sudo
limit push to 1 per session
block sudo
"""
IDS = count()


@pytest.fixture
def rules(project):
    return str(project / policy_file(RULES))


@pytest.fixture
def attempt(cli, rules):
    """Judge a command in a real process."""
    flags = ["record", "--rules", rules, "--mode", "enforce"]
    return lambda command: cli(*flags, stdin=bash_call(command))


@pytest.fixture
def log(store, rules):
    """A finished session that has spent its one push."""
    assert decision(hook(bash_call("git push"), rules)) is None
    hook(payload("SessionEnd", reason="other"))
    return Path(store.log_path("s1"))


def bash_call(command):
    return pre(command, id=f"c{next(IDS)}")


def flip(log, at, bit=0):
    with open(log, "r+b") as file:
        byte = os.pread(file.fileno(), 1, at)[0]
        os.pwrite(file.fileno(), bytes([byte ^ 1 << bit]), at)


def is_denied_for_damage(response):
    advice = ("is damaged", "`curt import`", "new session")
    return decision(response) == "deny" and all(each in response.stdout for each in advice)


def assert_replay_agrees_or_is_unsure(rules):
    replayed = curt.replay(curt.read("s1"), curt.load_policy(rules), all_calls=True).calls
    assert all(call.was == call.now or call.unsure for call in replayed)
    pushes = [call for call in replayed if call.target == "git push"]
    assert pushes and all("may be missing" in call.unsure for call in pushes)
    assert not any(call.unsure for call in replayed if call.target == "ls")


@pytest.mark.parametrize("checkpoint", ["none", "from before", "from after"])
def test_a_flipped_bit_does_not_renew_a_limit(log, attempt, rules, checkpoint):
    middle = log.stat().st_size // 2
    if checkpoint == "from before":
        attempt("ls")
    flip(log, middle)
    if checkpoint == "from after":
        attempt("ls")
    assert is_denied_for_damage(attempt("git push"))
    assert attempt("ls").stdout == ""
    banned = attempt("sudo ls")
    assert decision(banned) == "deny" and not is_denied_for_damage(banned)
    assert is_denied_for_damage(attempt("git push"))
    assert_replay_agrees_or_is_unsure(rules)


def test_any_bit(log, store, rules, scale):
    whole, chance = log.read_bytes(), random.Random(0)
    for at in range(0, len(whole), scale(13, 1)):
        log.write_bytes(whole)
        flip(log, at, chance.randrange(8))
        assert is_denied_for_damage(hook(bash_call("git push"), rules)), at
        assert hook(bash_call("ls"), rules).stdout == "", at
        assert_replay_agrees_or_is_unsure(rules)


def test_a_packed_log_that_is_cut_does_not_renew_a_limit(log, rules, scale):
    whole = log.read_bytes()
    boundaries = [at for at in range(1, len(whole)) if whole.startswith(frames.ZSTD_MAGIC, at)]
    near = [at + offset for at in boundaries for offset in (-68, -30, 0, 2)]
    for length in [*near, *range(5, len(whole) - frames.SEAL_BYTES, scale(97, 1))]:
        log.write_bytes(whole[:length])
        assert is_denied_for_damage(hook(bash_call("git push"), rules)), length
        assert hook(bash_call("ls"), rules).stdout == "", length
        hook(payload("SessionEnd", reason="other"))
        assert is_denied_for_damage(hook(bash_call("git push"), rules)), length


@pytest.mark.parametrize("kept", [2, 20, -30])
def test_a_torn_write_after_a_pack_denies_nothing(store, rules, kept):
    hook(bash_call("ls"), rules)
    hook(payload("SessionEnd", reason="other"))
    log = Path(store.log_path("s1"))
    packed = log.read_bytes()
    hook(payload("UserPromptSubmit", prompt="go on"))
    log.write_bytes(packed + log.read_bytes()[len(packed) :][:kept])
    assert decision(hook(bash_call("git push"), rules)) is None


def test_damage_to_what_came_after_the_gates_checkpoint(log, attempt):
    attempt("ls")
    end = log.stat().st_size
    hook(payload("UserPromptSubmit", prompt="go on"))
    flip(log, end + 10)
    assert is_denied_for_damage(attempt("git push"))


def test_a_repaired_copy_still_lacks_events(log, attempt, cli, rules):
    flip(log, log.stat().st_size // 2)
    cli.execute(["verify", "s1", "--repair", "-o", "copy.curt"], b"")
    shutil.move("copy.curt", log)
    denied = attempt("git push")
    assert decision(denied) == "deny"
    assert "repaired copy" in denied.stdout and "new session" in denied.stdout
    assert_replay_agrees_or_is_unsure(rules)


def test_once_the_log_is_whole_again_its_state_is_rebuilt(log, attempt):
    middle = log.stat().st_size // 2
    flip(log, middle)
    assert is_denied_for_damage(attempt("git push"))
    flip(log, middle)  # the head stays the same, so the checkpoint seems to fit
    spent = attempt("git push")
    assert decision(spent) == "deny" and not is_denied_for_damage(spent)


def test_import_is_the_way_out(log, attempt, cli, project):
    [pushed] = curt.read("s1").calls
    flip(log, log.stat().st_size // 2)
    assert is_denied_for_damage(attempt("git push"))
    denied = curt.read("s1").calls[-1]
    with open(project / "s1.jsonl", "w") as transcript:
        for call in (pushed, denied):
            use = {"type": "tool_use", "id": call.id, "name": call.tool, "input": call.input}
            line = {"type": "assistant", "sessionId": "s1", "message": {"content": [use]}}
            print(json.dumps(line), file=transcript)
    cli("import", "s1.jsonl")
    spent = attempt("git push")
    assert decision(spent) == "deny" and "damaged" not in spent.stdout


def test_shadow_mode_only_tells(log, rules):
    flip(log, log.stat().st_size // 2)
    told = hook(bash_call("git push"), rules, mode="shadow")
    assert told.stdout == "" and "is damaged" in told.stderr


def test_one_bad_byte_costs_one_bounded_frame():
    lines = [noise(random.Random(n).randrange(20_000), n).encode() for n in range(60)]
    packed = frames.pack(lines)
    for at in range(200, len(packed), len(packed) // 40):
        kept = frames.scan(packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1 :]).lines
        assert sum(map(len, lines)) - sum(map(len, kept)) <= 192 * 1024


@pytest.mark.parametrize("text", [None, "", "# block Bash\n", "include catalog\n"])
def test_enforcing_nothing_says_so(cli, project, text):
    flags = [] if text is None else ["--rules", project / policy_file(text)]
    done = cli("record", "--mode", "enforce", *flags, stdin=pre("ls"))
    assert "no rules" in done.stderr and "no rules" in json.loads(done.stdout)["systemMessage"]
    assert decision(done) is None and len(curt.read("s1").calls) == 1


def test_a_call_that_holds_a_secret_saves_the_checkpoint(store, rules, monkeypatch):
    token = "ghp_" + noise(36)
    assert decision(hook(bash_call(f"git push https://x:{token}@example.com/a"), rules)) is None
    monkeypatch.delattr(Recording, "read")  # so the state must come from the checkpoint
    denied = hook(bash_call(f"git push https://x:{token}@example.com/b"), rules)
    assert decision(denied) == "deny" and "team.pr:4" in denied.stdout
    assert token not in everything_in(store.root)
