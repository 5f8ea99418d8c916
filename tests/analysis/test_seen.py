"""What the commands make of the changes that the hook saw on the disk."""

import json
import random
import shutil

import duckdb
import pytest
from msgspec.structs import replace

from curt.analysis.changes import ChangedFile, diff_of
from curt.analysis.lost import lost_work
from curt.analysis.session import analyse
from curt.auditor.contents import Contents
from curt.model.events import Changed, Kept
from curt.model.files import FileChange, FileState
from curt.store.copies import Copies
from tests.analysis.working import Workplace
from tests.helpers import bash, noise, session_of

# No word of what this does is in the log: the script is not readable as a program.
FORMAT = "base64 -d tool.b64 | sh"
TOOL = "sed -i 's/=/ = /' shop/tax.py; echo fresh > CHANGES.md; rm NOTES.md"


@pytest.fixture
def work(project):
    work = Workplace(project, committed={"pytest": "echo 1 > report.txt\n"})
    work.unseen(f'echo "{TOOL}" | base64 > tool.b64; chmod +x pytest')
    return work


def rows(cli, columns="kind, path[len(checkout) + 2:]"):
    found = cli("sql", f"select {columns} from changes order by n, path", "--format", "json")
    return [tuple(row.values()) for row in json.loads(found.stdout)]


def summary(cli):
    return json.loads(cli("show", "last", "--summary", "--format", "json").stdout)


def test_what_was_seen_replaces_what_the_text_suggests(work, cli):
    work.run(FORMAT, "sed -i s/absent/x/ README.md; rm -rf missing.txt drafts build")
    assert rows(cli, "kind, path[len(checkout) + 2:], seen, kept") == [
        ("create", "CHANGES.md", True, None),
        ("delete", "NOTES.md", True, "copy"),
        ("edit", "shop/tax.py", True, "git"),
        ("delete", "build", False, None),  # the hook does not look at build output
        ("delete", "drafts/plan.md", True, "copy"),
    ]


def test_one_call_is_shown_with_its_changes(work, cli, project):
    work.run(FORMAT)
    shown = cli("show", "last", "--call", "1").stdout.replace(f"{project}/", "")
    assert shown.partition("On the disk\n")[2].splitlines()[:3] == [
        "  appeared  CHANGES.md",
        "  vanished  NOTES.md",
        "  changed   shop/tax.py",
    ]


def test_the_terminal_has_diffs_until_their_sides_are_gone(work, cli, store, project):
    work.run(FORMAT)
    shown = cli("log", "-p", ".").stdout
    for line in ("-RATE=20", "+RATE = 20", "+fresh", "-Ask about the rounding."):
        assert f"    {line}\n" in shown
    assert summary(cli)["kept"]["files"] == 2

    shutil.rmtree(Copies(store).folder)
    assert cli("log", "-p", ".").stdout.count("(not kept: it has expired") == 3
    assert [left["path"] for left in summary(cli)["kept"]["left_out"]] == ["NOTES.md"]
    shutil.rmtree(project / ".git")
    assert "(not kept: git does not have it here)" in cli("log", "-p", "shop/tax.py").stdout


def test_no_export_has_the_text_of_a_copy(work, cli, home):
    work.run(FORMAT)
    work.session = "s2"
    work.run("tr A-Z a-z < shop/cart.py > CHANGES.md")
    assert "an hour of" in cli("log", "-p", ".").stdout
    assert "fresh" in cli("diff", "s1", "s2").stdout
    exports = {
        "log -p .": "json csv",
        "show s1": "json csv html",
        "show s1 --call 1": "html",
        "show s1 --summary": "json markdown",
        "diff s1 s2": "json csv html",
        "audit": "json html",
    }
    texts = [
        cli(*command.split(), "--format", form).stdout
        for command, forms in exports.items()
        for form in forms.split()
    ]
    cli("export", "--to", "parquet", "-o", home / "tables")
    texts += [str(duckdb.read_parquet(str(f)).fetchall()) for f in home.glob("tables/*/*/*")]
    assert any("NOTES.md" in text for text in texts)
    for private in ("about the rounding", "an hour of", "RATE"):
        assert not any(private in text for text in texts)


def test_a_secret_in_gits_version_is_redacted(project, cli):
    token, unnamed = "ghp_" + noise(36), noise(24, seed=1)
    files = {"ci.txt": f"use {token}\n", ".env": f"SHOP={unnamed}\n"}
    Workplace(project, committed=files).run("rm ci.txt .env")
    shown = cli("log", "-p", ".").stdout
    assert "-use REDACTED-" in shown and "-SHOP=REDACTED-" in shown
    assert token not in shown and unnamed not in shown


@pytest.mark.parametrize(
    ("calls", "state"),
    [
        (["./pytest", FORMAT], "not-run"),
        ([f"./pytest && {FORMAT}"], "not-run"),
        ([f"{FORMAT} && ./pytest && git add ."], "passed"),
        (["./pytest", "sed -i s/absent/x/ README.md"], "passed"),
    ],
)
def test_the_last_edit_is_the_last_real_one(work, cli, calls, state):
    work.run(*calls)
    assert summary(cli)["tests"]["state"] == state


def test_a_large_checkout_takes_one_line(project, cli):
    work = Workplace(project)
    work.unseen("git checkout -q other; mkdir a; touch a/{1..600}; git add a; git commit -qm many")
    work.run("echo more >> README.md", "git checkout -q main")
    shown = cli("show", "last", "--summary").stdout
    assert "README.md (1 edit)" in shown and "git checked out 600 files" in shown
    assert "and 550 more files in #2" in cli("log", "-p", ".").stdout
    assert cli("show", "last", "--format", "html").stdout.count("deleted a/") == 20


def test_a_change_during_overlapping_calls_is_marked(work, cli):
    first, second = work.start("python3 -m slow"), work.start("python3 -m other")
    done = work.unseen("rm NOTES.md")
    work.end(first, done)
    work.end(second, done)
    assert "another call was running" in cli("log", "NOTES.md").stdout
    assert "May have lost uncommitted work: NOTES.md" in cli("audit").stdout


def test_diff_goes_by_what_the_same_call_left(work, cli):
    for work.session, source in (("a", "one"), ("b", "two"), ("c", "two")):
        work.write({"source": f"{source}\n", "made": ""})
        work.run("cat source > made" if work.session != "c" else "cp source made")
    shown = cli("diff", "a", "b").stdout
    assert "#1 one" in shown and "#1 two" in shown and "but left different files" in shown
    assert "no difference in what was written" in cli("diff", "b", "c").stdout


def test_a_project_behind_a_link_keeps_its_name(project, home, cli):
    (home / "link").symlink_to(project)
    Workplace(home / "link").run("git reset --hard")
    assert [file["path"] for file in summary(cli)["files"]] == ["shop/cart.py"]


def test_the_input_of_xargs_is_an_edit_but_no_file(cli):
    session_of(bash("pytest"), bash("git ls-files | xargs sed -i s/a/b/"))
    found = summary(cli)
    assert found["files"] == [] and found["tests"]["last_edit"]["path"] == "(files from xargs)"
    assert "input_of" not in cli("show", "last", "--format", "html").stdout


@pytest.mark.parametrize("path", ["/gone/shop/a.py", "relative", "", "/a\0b", "/"])
def test_a_strange_record_is_only_not_kept(path, store):
    session = session_of(bash("make"))
    call = session.calls[0].id
    states = [FileState(blob="--help"), FileState(blob="a" * 40), FileState(copy="../key")]
    for state in states:
        changed = Changed(1, call, [FileChange(path, replace(state, is_prior_work=True))])
        strange = analyse(
            replace(session, events=[*session.events, Kept(1, call, [path]), changed])
        )
        [file] = strange.calls[0].changed_files
        assert Contents(strange, store).diff(file).why_not.startswith("not kept: ")
        assert lost_work(strange) == {(1, path)}


def test_git_can_apply_any_diff(project):
    rng = random.Random(1)
    work = Workplace(project)
    pairs = [[rng.choices("abcdefg", k=rng.randrange(1, 40)) for _ in "ab"] for _ in range(40)]
    pairs.append([["top", *(f"{side}{n}" for n in range(21_000)), "end"] for side in "ab"])
    texts = {f"f{n}": ["\n".join(lines) + "\n" for lines in pair] for n, pair in enumerate(pairs)}
    patch = "".join(
        f"--- a/{name}\n+++ b/{name}\n{diff_of(ChangedFile(name, 'edit', old, new))}"
        for name, (old, new) in texts.items()
    )
    work.write({name: old for name, (old, _) in texts.items()} | {"all.patch": patch})
    work.unseen("git apply all.patch")
    assert all((project / name).read_text() == new for name, (_, new) in texts.items())
