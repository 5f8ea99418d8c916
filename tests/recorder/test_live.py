"""The gate in `curt record`."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import given
from hypothesis import strategies as st

import curt
from curt.log import frames
from curt.store.store import Store
from tests.helpers import (
    bash,
    examples,
    feed,
    hook,
    long,
    noise,
    payload,
    payloads_of,
    policy_file,
    pre,
    tool,
)

IDS = count()
FOUR = """
warn Read
require human-approval before Edit
block Write
rewrite Bash.command /^pip (\\w+)/ to "uv pip \\1"
"""


def call(name, tool_input, _outcome=None, **fields):
    fields = {"tool_use_id": f"c{next(IDS)}"} | fields
    return payload("PreToolUse", tool_name=name, tool_input=tool_input, **fields)


def reply(response):
    return json.loads(response.stdout)["hookSpecificOutput"] if response.stdout else {}


def decision(sent, *rules, **options):
    return reply(hook(sent, *rules, **options)).get("permissionDecision")


def writes(number, *rules, **options):
    return [decision(call(*tool("Write")), *rules, **options) for _ in range(number)]


@pytest.mark.parametrize(
    ("agent", "sent", "fields", "outcome"),
    [
        ("claude-code", tool("Glob"), {}, "unknown"),
        ("claude-code", tool("Read"), {"permissionDecision": "ask"}, "unknown"),
        ("claude-code", tool("Edit"), {"permissionDecision": "ask"}, "unknown"),
        ("claude-code", tool("Write"), {"permissionDecision": "deny"}, "refused"),
        ("claude-code", bash("pip list"), {"updatedInput": {"command": "uv pip list"}}, "unknown"),
        ("codex", tool("Glob"), {}, "unknown"),
        (
            "codex",
            tool("Read"),
            {"additionalContext": "curt: team.pr:2: Read deserves a second look."},
            "unknown",
        ),
        ("codex", tool("Edit"), {"permissionDecision": "deny"}, "refused"),
        ("codex", tool("Write"), {"permissionDecision": "deny"}, "refused"),
        (
            "codex",
            bash("pip list"),
            {"permissionDecision": "allow", "updatedInput": {"command": "uv pip list"}},
            "unknown",
        ),
    ],
)
def test_the_replies(cli, project, agent, sent, fields, outcome):
    flags = ["record", "--agent", agent, "--rules", policy_file(FOUR)]
    done = cli(*flags, "--mode", "enforce", stdin=call(*sent, cwd=str(project)), cwd="/")
    answer = reply(done)
    if fields.get("permissionDecision") in ("ask", "deny"):
        assert "team.pr:" in answer.pop("permissionDecisionReason")
    assert answer == (fields and fields | {"hookEventName": "PreToolUse"})
    assert curt.read("s1").calls[0].outcome == outcome


def test_shadow_is_the_default_and_never_replies(cli, project):
    done = cli("record", "--rules", policy_file(FOUR), stdin=call(*tool("Write"), cwd=str(project)))
    assert done.stdout == "" and "deny Write" in done.stderr and "open=0" in done.stderr
    session = curt.read("s1")
    assert (session.calls[0].verdict.action, session.calls[0].outcome) == ("deny", "unknown")
    assert session.events[2].sources[0].text == FOUR


def test_a_relative_policy_starts_at_the_project_and_not_where_the_agent_went(cli, project):
    (project / "sub").mkdir()
    (project / "sub" / policy_file("block Write")).write_text("")
    flags = ["record", "--agent", "codex", "--rules", "team.pr", "--mode", "enforce"]
    cli(*flags, stdin=payload("SessionStart", cwd=str(project)))
    done = cli(*flags, stdin=call(*tool("Write"), cwd=str(project / "sub")), cwd=project / "sub")
    assert "Write is not allowed" in done.stdout


@pytest.mark.parametrize("with_another_hook", [False, long(True)])
def test_32_parallel_hooks_let_exactly_5_through(cli, project, with_another_hook):
    limit = ["--rules", project / policy_file("limit Write to 5 per session"), "--mode", "enforce"]
    sent = [call(*tool("Write")) for _ in range(32)]
    runs = [(flags, each) for each in sent for flags in [[]] * with_another_hook + [limit]]
    with ThreadPoolExecutor(32) as pool:
        done = list(pool.map(lambda run: cli("record", *run[0], stdin=run[1]), runs))
    assert sum(bool(each.stdout) for each in done) == 27


def test_state_survives_resume_compaction_and_its_cache_but_not_clear(store):
    rules = policy_file("limit Write to 3 per session")
    verdicts = writes(1, rules)
    feed([payload("SessionEnd"), payload("SessionStart", source="resume")])
    verdicts += writes(1, rules)
    feed([payload("PreCompact"), payload("SessionStart", source="compact")])
    shutil.rmtree(store.cache)
    verdicts += writes(1, rules)
    for cached in Path(store.cache).glob("live/*/*"):
        cached.write_bytes(cached.read_bytes()[:-1] + b"?")
    assert verdicts + writes(1, rules) == [None, None, None, "deny"]
    assert decision(call(*tool("Write"), session_id="cleared"), rules) is None


def test_a_repeat_gets_the_same_reply_and_each_policy_has_its_say():
    limit, ban = policy_file("limit Write to 1 per session"), policy_file("block Write", "ban.pr")
    first, second, third = (call(*tool("Write")) for _ in range(3))
    assert [decision(first, rules) for rules in (ban, limit, limit)] == ["deny", None, None]
    # The ban refused the first, which gave its token back.
    assert [decision(each, limit) for each in (second, second, third, third)] == [None] * 2 + [
        "deny"
    ] * 2
    assert [len(each.verdicts) for each in curt.read("s1").calls] == [2, 1, 1]


def test_a_changed_policy_or_mode_counts_every_call_that_was_not_refused():
    rules = policy_file("limit Write to 1 per session")
    assert writes(2, rules, mode="shadow") == [None, None]
    policy_file("limit Write to 3 per session")
    assert writes(2, rules) == [None, "deny"]
    policy_file("limit Write to 4 per session")
    assert writes(2, rules) == [None, "deny"]


def test_the_gate_sees_secrets_that_the_log_does_not(store):
    token = "ghp_" + noise(36)
    rules = policy_file("map Bash.command /ghp_/ as leak\nlimit leak to 1 per session\n" + FOUR)
    first = call(*bash(f"pip install {token}"))
    for _ in range(2):
        assert reply(hook(first, rules))["updatedInput"] == {"command": f"uv pip install {token}"}
    shutil.rmtree(store.cache)
    assert decision(call(*bash(f"echo {token}")), rules) == "deny"
    stored = b"".join(frames.scan(Path(store.logs()[0]).read_bytes()).lines)
    assert token.encode() not in stored
    [denied] = curt.replay(curt.read("s1"), curt.load_policy(rules)).calls
    assert (denied.was, denied.now, denied.unsure) == ("deny", "deny", None)


@pytest.mark.parametrize("rules", ["blok Bash", None])
def test_a_broken_policy_denies_in_enforce_mode_and_is_only_reported_in_shadow(rules):
    name = policy_file(rules) if rules else "team.pr"
    enforced, shadowed = (hook(call(*tool("Read")), name, mode=m) for m in ("enforce", "shadow"))
    assert (enforced.status, reply(enforced)["permissionDecision"]) == (0, "deny")
    assert "team.pr" in reply(enforced)["permissionDecisionReason"]
    assert (shadowed.status, shadowed.stdout) == (1, "") and "team.pr" in shadowed.stderr
    assert [each.outcome for each in curt.read("s1").calls] == ["refused", "unknown"]
    assert hook(payload("Stop"), name).status == 0


def test_a_bad_payload_is_denied_in_enforce_mode(cli):
    done = cli("record", "--rules", "safe-coding", "--mode", "enforce", stdin=b"{")
    assert "not JSON" in reply(done)["permissionDecisionReason"]


def test_with_no_log_stateless_rules_still_apply_and_stateful_ones_deny():
    rules = policy_file("block Bash\nlimit Write to 5 per session\nrequire Read before Edit")
    nowhere = Store("/dev/null/store")
    responses = [
        hook(call(*tool(name)), rules, store=nowhere) for name in ("Bash", "Write", "Edit", "Read")
    ]
    assert [reply(each).get("permissionDecision") for each in responses] == ["deny"] * 3 + [None]
    assert all(each.status == 0 and "could not record" in each.stderr for each in responses)
    assert decision(call(*tool("Write")), "safe-coding", store=nowhere) is None


def test_init_writes_the_policy_and_fails_closed(cli, project, home):
    def handler(folder):
        hooks = json.loads((folder / ".claude/settings.json").read_text())["hooks"]
        assert "onFailure" not in hooks["UserPromptSubmit"][0]["hooks"][0]
        return hooks["PreToolUse"][0]["hooks"][0]

    rules = policy_file("block Bsah")
    done = cli("init", "--rules", project / rules, "--rules", "recommended", "--mode", "enforce")
    assert "Mode: enforce" in done.stdout and "did you mean `Bash`" in done.stderr
    assert "--rules team.pr --rules recommended --mode enforce" in handler(project)["command"]
    assert handler(project)["onFailure"] == "block"
    assert "Mode: shadow" in cli("init", "--user", "--rules", rules).stdout
    assert f"--rules {project / rules}" in handler(home)["command"] and "onFailure" not in handler(
        home
    )
    assert "no such policy" in cli.error("init", "--rules", "gone.pr")
    assert "no policy to enforce" in cli.error("init", "--mode", "enforce")


MIXED = """
map run "pytest" as test
map run "git push" as push
map read "**/.env" as secret
map Bash.command /ghp_/ as leak
require test since write before push
require read once before Edit per file
limit Write, leak to 2 per test
require human-approval before push after secret
"""
CALLS = [
    bash(line)
    for line in ("pytest", "pytest | cat", "git push", "pytest && git push", "cat .env a.py")
]
CALLS += [bash(f"pytest ghp_{noise(36)}"), tool("Read"), tool("Edit"), tool("Write")]
OUTCOMES = st.sampled_from(["ok", "ok", "failed", "refused", "unknown", "rejected"])


@examples(25)
@given(
    st.lists(st.tuples(st.sampled_from(CALLS), OUTCOMES), min_size=4, max_size=14),
    st.sampled_from(["shadow", "enforce"]),
    st.sampled_from(["claude-code", "codex"]),
    st.randoms(),
)
def test_replay_gives_each_recorded_verdict(home, script, mode, agent, random):
    rules, store = policy_file(MIXED), Store(mkdtemp(dir=home))
    sent = list(payloads_of([(*made[:2], outcome) for made, outcome in script]))
    for at in random.sample(range(len(sent) - 1), len(sent) // 3):  # calls overlap
        if sent[at + 1]["hook_event_name"] == "PreToolUse":
            sent[at], sent[at + 1] = sent[at + 1], sent[at]
    blocked = set()
    for each in [payload("SessionStart"), *sent]:
        if each.get("tool_use_id") not in blocked:
            if decision(each, rules, mode=mode, agent=agent, store=store) == "deny":
                blocked.add(each["tool_use_id"])
            if random.random() < 0.2:
                shutil.rmtree(store.cache, ignore_errors=True)
    report = curt.replay(curt.read("s1", store.root), curt.load_policy(rules), all_calls=True)
    judged = {call.n for call in curt.read("s1", store.root).calls if call.verdicts}
    assert [c.now for c in report.calls if c.n in judged] == [
        c.was for c in report.calls if c.n in judged
    ]


BACKUP_NET = """
import curt

def kind(call):
    return call.input.get("command", "").partition(" ")[0]

def check(call, transition, meta):
    print("this must not reach the agent")
    path = call.input["command"].split()[1]
    if transition.name == "delete" and path not in meta.get("saved", []):
        meta["saved"] = [path]  # a denied call changes nothing
        return f"Back {path} up first."

def saved(call, transition, meta):
    meta.setdefault("saved", []).append(call.input["command"].split()[1])

net = curt.Net(
    "backups", ["ready"], {"ready": 1},
    [
        curt.Transition("backup", ["ready"], ["ready"], ["backup"], deferred=True),
        curt.Transition("delete", ["ready"], ["ready"], ["rm"]),
    ],
    tool_mapper=kind, validate_call=check, on_deferred_result=saved,
)
"""


def test_a_python_nets_metadata_survives_between_processes(cli, project, store):
    flags = ["record", "--rules", project / policy_file(BACKUP_NET, "nets.py"), "--mode", "enforce"]
    script = [
        bash("rm a", "unknown"),
        bash("rm a", "unknown"),
        bash("backup a"),
        bash("backup b", "failed"),
    ]
    script += [bash("rm a"), bash("rm b", "unknown"), bash("rm", "unknown")]
    reasons = []
    for n, each in enumerate(payloads_of(script)):
        if n == 10:
            shutil.rmtree(store.cache)
        reasons += filter(None, [reply(cli(*flags, stdin=each)).get("permissionDecisionReason")])
    assert [reason.splitlines()[0].rpartition(": ")[2] for reason in reasons] == [
        "Back a up first.",
        "Back a up first.",
        "Back b up first.",
        "list index out of range",
    ]
    assert "nets.py:9: IndexError" in reasons[-1]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("nets.py", "x = (", "nets.py:1: SyntaxError"),
        ("nets.py", "\nraise SystemExit(0)", "nets.py:2: SystemExit"),
        ("nets.py", "x = 1", "defines no net"),
        ("petriflow.config.ts", "", "--rules team.rules"),
    ],
)
def test_code_that_is_no_policy(cli, name, text, cause):
    assert cause in cli.error("check", policy_file(text, name))


def test_an_id_that_comes_again_with_another_command_is_judged_again():
    rules = policy_file('map run "curl" as network\nblock network')
    assert ["deny" in hook(pre(line), rules).stdout for line in ("ls", "curl x")] == [False, True]
