"""What is followed from one command to the next: variables, folders, functions and loops."""

import pytest

import curt
from curt.support import limits
from tests.actions.test_shell import actions
from tests.helpers import PROJECT


def deleted(line):
    """A partly known path is in brackets."""
    found = (a.path or f"[{a.outline or '?'}]" for a in actions(line) if a.op == "delete")
    return " ".join(sorted(set(found)))


def commands(line):
    return [str(a) if a.command else "?" for a in actions(line) if a.kind == "command"]


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ('d=~/a; rm "$d" ${d}b', "/h/a /h/ab"),
        ('d="a b"; rm $d "$d"', "/p/a /p/a b /p/b"),
        ('export d=/a; declare e=$d/b; unset d; rm "$e" $d/c', "/a/b /c"),
        ('d=/a; read d; rm "$d"', "[?]"),
        ('v=(/a "/b c"); v+=(/d); rm "${v[@]}"', "/a /b c /d"),
        ('rm "${D:-/a}"', "/a [?]"),
        ('D=/b; E=; rm "${D:-/a}" "${E:-/c}" ${E:+/d}', "/b /c"),
        ('f=/a/b.tar.gz; rm "${f%.*}" "${f%%.*}" "${f##*/}"', "/a/b /a/b.tar /p/b.tar.gz"),
        ("IFS=:; d=/a:/b; rm $d", "/a /b"),
        ('rm -r "${PWD}-old"', "/p-old"),
        ("HOME=/x make; rm ~/a; HOME=/y; rm ~/b", "/h/a /y/b"),
        ("d=/a; (d=/b); d=/c | cat; d=/e true; rm $d", "/a"),
        ("d=/a; sh -c 'rm $d'; export d; sh -c 'rm $d/b'", "/a/b [?]"),
        ("""bash -c 'rm "$1"; shift; rm "$@"/c' sh /a /b""", "/a /b/c"),
        ("""d=/a; eval "e=$d/b"; rm $e""", "/a/b"),
        ('rm "$TMPDIR/a" "$CLAUDE_PROJECT_DIR/b"', "/p/b /tmp/a"),
    ],
)
def test_variables(line, paths):
    assert deleted(line) == paths


@pytest.mark.parametrize(
    ("substitution", "path"),
    [
        ("mktemp -d", "/tmp/tmp.XXXXXXXXXX"),
        ("mktemp -d -p /a b.XXX", "/a/b.XXX"),
        ("mktemp -dt b.XXX", "/tmp/b.XXX"),
        ("mktemp b.XXX", "/p/s/b.XXX"),
        ("TMPDIR=/a mktemp", "/a/tmp.XXXXXXXXXX"),
        ("pwd", "/p/s"),
        ('dirname "$PWD"', "/p"),
        ("dirname ~", "/"),
        ("basename /a/b.c .c", "/p/s/b"),
        ("realpath ../a", "/p/a"),
        ("cd .. && pwd", "/p"),
        ("echo /a", "/a"),
        ("git rev-parse --show-toplevel", "/p"),
        ("cd /q; git rev-parse --show-toplevel", "[?]"),
        ("make || echo /a", "[?]"),
    ],
)
def test_substitutions(substitution, path):
    assert deleted(f'cd s; d=$({substitution}); rm -r "$d"') == path


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("rm /tmp/$a/x $b/build c/$d ~/$e", "[*/build] [/h/*] [/p/c/*] [/tmp/*/x]"),
        ("cd $a; rm b ../c", "[*/b] [*/c]"),
        ('rm -r "$X"/*', "/* [*/*]"),
        ('X=$(make); rm -r "$X/"', "/* [?]"),
        ('set -u; X=$(make); rm -r "$X"/*', "/* [*/*]"),
        ('set -u; rm -r "$X"/*', "[*/*]"),
        ('rm -r "${X:?}"/*', "[*/*]"),
        (': "${X:?}"; rm -r "$X"/*', "[*/*]"),
        ('[ -n "$X" ] && rm -r "$X"/*', "[*/*]"),
        ('[[ -z $X ]] && exit 1; rm -r "$X"/*', "[*/*]"),
        ('[ -n "$X" ] || rm -r "$X"/*', "/* [*/*]"),
        ('f() { rm -r "$1"/*; }; f', "/*"),
    ],
)
def test_partly_known_paths(line, paths):
    assert deleted(line) == paths


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("[ -d /x ] && cd /x; rm a", "/p/a /x/a"),
        ("cd /x; rm a", "/x/a"),
        ("cd /x && make; rm a", "/x/a"),
        ("cd /x || exit; rm a", "/x/a"),
        ("cd /x || true; rm a", "/p/a /x/a"),
        ("cd /x; cd /y; cd -; rm a", "/x/a"),
        ("if cd /x; then rm a; else rm b; fi", "/p/b /x/a"),
        ("if a; then d=/a; elif b; then d=/b; exit; else d=/c; fi; rm $d", "/a /c"),
        ("d=/a; case $x in y) d=/b;; esac; rm $d", "/a /b"),
        ("for d in a b; do rm $d; done; rm $d.c", "/p/a /p/b /p/b.c"),
        ('for d in ~/*/; do rm -r "$d"; done', "/h/*"),
        ("for d in a b; do cd $d; rm c; cd ..; done", "/p/a/c /p/b/c"),
        ("for d in /a /b; do make && break; done; rm $d", "/a /b"),
        ("while make; do rm a; cd ..; done", "/p/a [*/a]"),
        ("find /a -name '*.c' | while read -r f; do rm \"$f\"; done", "/a/**/*.c"),
        ("rm $(find /a -name '*.c')", "/a/**/*.c"),
        ('f() { rm "$@"; }; cd /x; f a b', "/x/a /x/b"),
        ("d=/a; f() { local d=/b; cd /x; }; f; rm $d c", "/a /x/c"),
        ("f() { rm /a; }", ""),
        ("f() { rm /a; }; export -f f; make", "/a"),
        ("f() { rm /a; }; $next", "/a"),
        ("make && rm() { :; }; rm /a", "/a"),
        ("trap clean EXIT; clean() { rm $d; }; d=/a", "/a"),
        ("trap 'rm a' EXIT; cd /x", "/p/a /x/a"),
    ],
)
def test_control_flow(line, paths):
    assert deleted(line) == paths


def test_a_command_with_two_possible_folders_is_one_action():
    (command,) = [a for a in actions("a && cd /x; rm b") if str(a) == "rm b"]
    assert command.folder is None


@pytest.mark.parametrize(
    "first",
    ["a | b | c", "a | b | c # d", "echo ==", "echo =~", "[ a ]", "[ a = ]", "x=1", "export x"],
)
@pytest.mark.parametrize("second", ["rm b 2>&1", "\\rm b", "rm b && [ c ]", "[ c ] && rm b"])
def test_a_line_ends_a_command(first, second):
    found = commands(f"if x; then\n{first}\n{second}\nfi")
    assert "rm b" in found
    assert "?" not in found


@pytest.mark.parametrize(
    "line",
    [
        "( " * 41 + "git push -f" + " )" * 41,
        "echo " + "$(echo " * 41 + "$(git push -f)" + ")" * 41,
        "echo " + "${a:-" * 5000 + "$(git push -f)" + "}" * 5000,
        "nohup " * 41 + "git push -f",
        "eval " * 41 + "git push -f",
        "f0() { a=1; }; "
        + "".join(f"f{n + 1}() {{ f{n}; f{n}; }}; " for n in range(30))
        + "f30; git push -f",
    ],
    ids=["subshells", "substitutions", "defaults", "wrappers", "evals", "calls"],
)
def test_past_a_limit_the_call_is_denied(line, scale, monkeypatch):
    monkeypatch.setattr(limits, "SHELL_STEPS", scale(5000, limits.SHELL_STEPS))
    gate = curt.Gate(curt.load_policy("recommended"), project=PROJECT)
    verdict = gate.call("c", "Bash", {"command": line})
    assert verdict.action == "deny"
    assert "limit of" in verdict.reason


@pytest.mark.parametrize(
    "line",
    [
        "a=x; " + "a=$a$a; " * 80,
        "a=(x); " + 'a=("${a[@]}" "${a[@]}"); ' * 80,
        "".join(f"x && cd {n}; x && a=$a{n}; " for n in range(60)),
        "for a in {1..50}; do for b in {1..50}; do for c in {1..50}; do x; done; done; done; ",
        "for a in {1..90}; do " + "x $a; " * 40 + "done; ",
        "for a in {1..99999999}; do x; done; ",
        "f() { f; f; }; f; ",
    ],
    ids=["text", "array", "choices", "loops", "body", "range", "recursion"],
)
def test_growth_is_bounded_and_loses_no_command(line):
    assert commands(line + "git push -f")[-1] == "git push -f"
