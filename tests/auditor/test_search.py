import json
import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from curt.auditor.search import TextSearch
from curt.errors import LimitError
from curt.model.events import FORMAT, Call, Header, Message, Result
from curt.model.session import Session
from curt.support import limits
from curt_cli.output import emit_stream
from tests.helpers import bash, feed, payload, session_of


def session(*events):
    return Session(Header(1, FORMAT, "s"), list(events))


def said(text):
    return session(Message(1, "user", text))


@pytest.fixture
def recorded():
    feed([payload("UserPromptSubmit", prompt="Is it done?")])
    session_of(bash('echo "a.b"\ngit push'), bash("echo axb"))
    session_of(bash("git push \x1b]0;title\x07 [bold]"), id="s2")


def test_places_and_fields():
    whole = session(
        Message(1, "user", "key", inherited=True),
        Message(2, "user", "no\r\nkey\r\n"),
        Call(3, "c", "MultiEdit", {"key": 1, "edits": [{"old": "x", "new": 'the "é\\" key'}]}),
        Result(4, "c", "ok", "k\x1b[31mey\x1b[0m"),
        Message(5, "assistant", "key"),
    )
    assert [(h.n, h.place, h.field, h.line, h.text) for h in TextSearch("key$").hits(whole)] == [
        (None, "prompt", None, 2, "key"),
        (1, "input", "edits", 2, 'the "é\\" key'),
        (1, "output", None, 1, "key"),
        (None, "reply", None, 1, "key"),
    ]


@given(
    st.lists(st.text("abAB .", max_size=8), min_size=1, max_size=6),
    st.sampled_from(["ab", "^a", "b$", r"a\s+b", "[^a]b", "^$", "a*", "ab|ba", r"\.", "ab?a"]),
    st.booleans(),
)
def test_lines_match_as_they_would_alone(lines, pattern, ignore_case):
    hits = TextSearch(pattern, ignore_case).hits(said("\n".join(lines) + "\n"))
    flags = re.IGNORECASE if ignore_case else 0
    assert [hit.text for hit in hits] == [each for each in lines if re.search(pattern, each, flags)]


@given(st.integers(0, 500), st.integers(0, 500))
def test_a_long_line_is_cut_around_its_match(before, after):
    (hit,) = TextSearch("needle").hits(said("x" * before + "needle" + "y" * after))
    assert [hit.text[start:end] for start, end in hit.spans] == ["needle"]
    assert len(hit.text) <= 202
    assert ("…" in hit.text) == (before + after + 6 > 200)


def test_matches_that_touch_are_one_span():
    assert TextSearch("a").hits(said("aaa ba"))[0].spans == [(0, 3), (5, 6)]


def test_greps_flags(cli, recorded):
    def lines(*words):
        return cli("grep", *words).stdout.splitlines()

    assert lines("a.b") == ['s1 #1 Bash input: echo "a.b"', "s1 #2 Bash input: echo axb"]
    assert lines("-F", "a.b") == lines("-m1", "a.b") == ['s1 #1 Bash input: echo "a.b"']
    assert lines("-i", "DONE", "--in", "prompts") == ["s1 prompt: Is it done?"]
    assert lines("-c", "done", "--in", "prompt,outputs") == ["s1:3", "s2:1"]
    assert lines("-l", "push") == ["s1", "s2"]
    assert lines("-l", "push", "s2") == ["s2"]
    assert lines("push", "--jobs", "2") == lines("push")
    assert lines("-c", "push", "-f", "csv") == ["session,n,count", "s1,1,1", "s2,1,1"]
    for flags in ([], ["-l"], ["-c"]):
        found = cli.json("grep", "push", *flags)
        assert [(each["session"], each["n"]) for each in found] == [("s1", 1), ("s2", 1)]


def test_no_match_and_bad_patterns(cli, recorded):
    assert cli("grep", "DONE", status=1).stdout == ""
    assert cli.json("grep", "push", "--agent", "codex", status=1) == []
    assert "bad pattern: missing )" in cli.error("grep", "(")
    assert "line break" in cli.error("grep", "a\nb")
    assert "choose from prompts" in cli.error("grep", "a", "--in", "files")
    for huge in ("a{999999999}", "((a{999}){999}){999}", "(" * 40 + "a" + ")+" * 40):
        assert "limit" in cli.error("grep", huge)


def test_many_slow_lines_share_one_limit(monkeypatch):
    monkeypatch.setattr(limits, "REGEX_SECONDS", 0.2)
    slow = session(*[Message(1, "user", "a" * 20 + "!")] * 100_000)
    with pytest.raises(LimitError, match="ran past its limit"):
        TextSearch("^(a|aa)+$").hits(slow)


def test_only_curt_colours_a_terminal(cli, recorded):
    shown = cli.process("grep", "title", env={"FORCE_COLOR": "1", "TERM": "xterm"}).stdout
    assert "\\x1b]0;\x1b[1;31mtitle\x1b[0m\\x07 [bold]" in shown


def test_each_batch_is_written_before_the_next_is_sought(capsys):
    hits, written = TextSearch("a").hits(said("a\na")), []

    def batches():
        for batch in (hits, [], hits):
            yield batch
            written.append(capsys.readouterr().out)

    assert emit_stream("json", None, type(hits[0]), batches(), str) == 4
    assert [each.count('"session"') for each in written] == [2, 0, 2]
    assert len(json.loads("".join(written) + capsys.readouterr().out)) == 4


@pytest.mark.parametrize("form", ["text", "json", "csv"])
def test_a_closed_pipe_is_no_error(cli, form):
    for id in ("s1", "s2", "s3"):
        feed([payload("UserPromptSubmit", id, prompt="a line of text\n" * 4000)])
    words = [cli.program, "grep", "line", "-f", form]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
