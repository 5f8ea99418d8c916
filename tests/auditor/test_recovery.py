import pytest

from tests.auditor.recorded import edit, patch, read, record, shell, write
from tests.helpers import noise

TEXT = "caf\u00e9\r\n\tx = 1  \n\x1b[0m no newline"


def before(cli, steps, *words, status=0):
    record(steps)
    return cli("show", "s1", "--call", len(steps), "--before", *words, status=status)


@pytest.mark.parametrize(
    ("steps", "text", "warning"),
    [
        ([write("a", "new", before=TEXT)], TEXT, ""),
        ([write("a", "new", before="")], "", ""),
        ([edit("a", TEXT)], TEXT, "only the part"),
        ([patch("*** Update File: a\n@@\n-1\n-2\n 3\n-4\n+5")], "1\n2\n4\n", "2 separate parts"),
        ([read("a", TEXT), shell("rm a")], TEXT, "as of call 1"),
        ([write("a", "1\n2\n"), edit("a", "2", "3"), shell(": > a")], "1\n3\n", "edits since"),
        ([write("a", "1\n"), edit("a", "1", "2", "refused"), shell("rm a")], "1\n", "call 1"),
        ([shell("cat > a <<'E'\n1\nE"), shell("rm a")], "1\n", "call 1"),
        ([shell("cat a", "1\n"), patch("*** Delete File: a")], "1\n", "`cat` printed"),
        (
            [patch("*** Add File: a\n+1\n+2"), patch("*** Update File: a\n 1\n-2"), shell("rm a")],
            "1\n",
            "edits since",
        ),
    ],
)
def test_the_text_is_exact(cli, steps, text, warning):
    done = before(cli, steps)
    assert done.stdout == text
    assert warning in done.stderr and bool(warning) == bool(done.stderr)


@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([write("a", "1")], "created"),
        ([edit("a", outcome="refused")], "refused"),
        ([shell("ls")], "changed no file"),
        ([patch("*** Update File: a\n 1\n+2")], "only added"),
        ([read("a", "tail", first=9), shell("rm a")], "no earlier call"),
        ([shell("cat a | head", "1"), shell("rm a")], "no earlier call"),
        ([read("a", "1"), shell("sed -i s/1/2/ *"), shell("rm a")], "call 2 changed it"),
        ([read("a", "1"), shell("git checkout ."), shell("rm a")], "call 2 changed it"),
        ([shell("rm a b")], "--file"),
    ],
)
def test_why_it_is_not_known(cli, steps, why):
    done = before(cli, steps, status=2)
    assert done.stdout == "" and why in done.stderr


def test_one_of_several_files(cli):
    assert before(cli, [write("b", "2"), shell("rm a b")], "--file", "b").stdout == "2"


def test_a_file_of_a_deleted_folder(cli):
    steps = [write("src/a", "1"), write("src/b", "2"), shell("rm -r src")]
    assert before(cli, steps, "--file", "src/b").stdout == "2"


def test_redacted_and_cut_text_is_warned_of(cli):
    old = f"ghp_{noise(36)}\n" + "a line\n" * 200_000
    warnings = before(cli, [write("a", "", before=old)]).stderr
    assert "was redacted" in warnings and "was cut" in warnings
