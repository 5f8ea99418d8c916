import curt
from tests.helpers import PROJECT, bash, policy, session_of, tool


def verdicts(text, *calls):
    gate, said = curt.Gate(policy(text), PROJECT), []
    for id, (name, fields, outcome) in enumerate(calls):
        said.append(gate.call(str(id), name, fields).action)
        gate.result(str(id), outcome)
    return said


ROUTINE = [tool("Write", "src/a.py"), bash("uv run pytest"), bash("git push")]


def test_the_draft_allows_the_routine_and_asks_about_the_rest(cli):
    session_of(*ROUTINE * 2)
    cli("suggest", "-o", "draft.pr")
    cli("check", "draft.pr")
    draft = cli("suggest").stdout
    assert verdicts(draft, *ROUTINE) == ["allow"] * 3
    unfamiliar = [
        bash("git rebase"),
        bash("curl x"),
        tool("Write", "ci/a"),
        ("mcp__db__drop", {}, "ok"),
    ]
    assert verdicts(draft, *unfamiliar, bash("$X")) == ["ask"] * 5
    assert verdicts(draft, *ROUTINE[::2])[-1] == "deny"
    assert verdicts(draft, *ROUTINE[1:], *ROUTINE[2:] * 5)[-2:] == ["allow", "deny"]


def test_an_ordering_is_only_as_strict_as_every_session_allows(cli):
    session_of(*ROUTINE, *ROUTINE[::2])
    assert "require test once before push" in cli("suggest").stdout
    session_of(bash("pytest | tail"), bash("git push"), id="s2")
    assert "require test" not in cli("suggest").stdout


def test_the_draft_uses_the_catalogue_and_what_held_of_branches_and_hosts(cli):
    work = [tool("Write", "src/a.py"), bash("mise run test"), bash("git push origin fix")]
    session_of(*work * 2, bash("curl https://api.example.com/a"))
    draft = cli("suggest").stdout
    assert "require test between edit and push" in draft
    calls = ["git push origin fix", "git push origin main", "curl https://other.example/a"]
    assert verdicts(draft, *map(bash, calls)) == ["allow", "deny", "ask"]
    session_of(bash("git push origin main"), id="s2")
    assert "on branch" not in cli("suggest").stdout


def test_rare_things_are_left_out_within_two_percent(cli):
    session_of(*[bash("ls")] * 97, bash("nc x"), bash("dig x"), bash("id"))
    found = cli.json("suggest")
    assert (found["summary"]["ask"], found["summary"]["deny"]) == (2, 0)


def test_risks_are_flagged_and_recorded_text_cannot_write_rules(cli):
    nasty = 'x"\nblock Bash #\x1b[2J*|,{a,b}'
    calls = [bash(f"git push -f '{nasty}'"), tool("Write", f"{nasty}/a"), bash("touch /etc/x ~/.x")]
    session_of(*calls, bash(f"'{nasty}'"), (nasty, {}, "ok"), ("saying", {}, "ok"))
    found = cli.json("suggest")
    assert "block-force-push): s1 #1" in found["review"][0]
    assert "\x1b" not in found["policy"] and "\nblock" not in found["policy"]
    assert verdicts(found["policy"], *calls, bash("touch /etc/y")) == ["allow"] * 3 + ["ask"]


def test_what_can_destroy_work_is_for_the_catalogue_to_say(cli):
    session_of(*map(bash, ["git reset HEAD", "git status", "rm a", "terraform apply", "ls"]))
    assert (
        "Allowed, though it can destroy work: git reset, rm, terraform apply"
        in (cli.json("suggest")["review"])
    )


def test_with_no_history(cli):
    assert "no sessions" in cli.error("suggest")


def test_the_public_transcripts(cli, public_transcripts, public_sessions):
    found = cli.json("suggest", public_transcripts)
    summary = curt.replay(public_sessions, policy(found["policy"])).summary
    assert summary.deny == 0 and summary.ask <= 0.02 * summary.calls
    assert len(found["policy"].splitlines()) < 50


def test_an_edited_policy_is_not_lost(cli, project):
    session_of(*ROUTINE)
    (project / "team.pr").write_text("# mine")
    assert "team.pr.1.bak" in cli("suggest", "-o", "team.pr").stderr
    assert (project / "team.pr.1.bak").read_text() == "# mine"
