"""The shell parser: what it reads, and what it keeps of a script that it cannot read."""

import random
import re
import shutil
import subprocess

import pytest

import curt
from curt.actions.shell.parse import parse
from curt.errors import LimitError
from tests.actions.scripts import random_script
from tests.actions.test_shell import actions
from tests.helpers import PROJECT


def programs(line):
    """`?` stands for an opaque command."""
    commands = [action for action in actions(line) if action.kind == "command"]
    return " ".join(action.command.program if action.command else "?" for action in commands)


def syntax_errors(shell, text):
    """With `-n` a shell only parses."""
    done = subprocess.run([*shell, "-n"], input=text.encode(), capture_output=True)
    return done.stderr.decode(errors="replace") or ("failed" if done.returncode else "")


BASH = [shutil.which("bash"), "--norc", "-O", "extglob"]
ZSH = [shutil.which("zsh"), "-f"]

BASH_FORMS = [
    ("for f in *.@(js|ts); do a; done; b", "a b"),
    ("a !(x|+(y|'z)')) @($(b)|c d)", "b a"),
    ("case $x in\n a) a;;&\n (b|c) b;&\n *.@(d|e)) c;;&\nesac; d", "a b c d"),
    ("while a; do case x in done) b;; (esac) c; esac done", "a b c"),
    ("a $(case x in y) b;; esac) c", "b a"),
    ("case x\nin\nesac; a", "a"),
    ("for x\ndo a; done; for x do b; done; for x\nin y; { c; }", "a b c"),
    ("for ((;;)) do a; done; for ((i=$(b); i<2; i++)) { c; }", "a b c"),
    ("select x in y; do a; done; until b; do c; done", "a b c"),
    ("if (a) then { b; } else [[ $(c) ]] fi", "a b c"),
    ("function f { a; }; function g() ( b ); h ( )\n\nif c; then d; fi; f; g; h", "a b c d"),
    ("((a); (b)); c $((d) | e); (( x = (1 << 2) ))", "a b d e c"),
    ("[[ $x =~ ^(a b|;|]])+$ && ( -f $(a) ||\n ! y < z ) ]] && b", "a b"),
    ("! ! a; time -p ! { b; }; !\nc", "a b c"),
    ("coproc name { a; }; coproc (b)", "a b"),
    ("x=(a # b\n $(c)); x[${y[1]}]=d; let x=(1+2)", "c let"),
    ("{ a; } {fd}>x 2>&1; {fd}<y b", "a b"),
    ("a <<E $(\nb\n)\n$(c)\nE\nd", "b c a d"),
    ("while a <<E; do\n$(b)\nE\nc; done", "b a c"),
    ("a <<E\nE)\nx\\\nE\n'\nE\nb", "a b"),
    ("a <<'E\\'\nE\n'\nE\\\nb", "a b"),
    ("{ a }; }; b if then fi; x=1 done", "a b done"),
    ('a <<"E\\"\\$F\\g"\nx\nE"$F\\g\nb', "a b"),
    ("a <<${x:-y z}\nx\n${x:-y z}\nb", "a b"),
    ("if a; th\\\nen b; f\\\ni; x\\\n=1 c", "a b c"),
    ('a "$\\\n(b)"', "b a"),
    ("a >{x,$(b)}", "b a"),
    ('x=${x:-<(a)}${y/</>}"${z:-<(c)}"; b', "a b"),
    ("time time -p { a; }", "a"),
    ("a x\r#; b", "a b"),
]
ZSH_FORMS = [
    ("for f (x) a; b", "a b"),
    ("for f (x) { a; b }; for f (x); do c; done", "a b c"),
    ("for f in x; a && b\nc", "a b c"),
    ("for k v (x) a", "a"),
    ("foreach f (x)\n a\n b\nend\nc", "a b c"),
    ("for f in *.py(N) **/*(.om[1,3]) $d/*(/); do a; done; b", "a a a b"),
    ("a *.(js|ts) (x|y)/z =(b) ${(f)x}", "b a"),
    ("repeat 3 do a; done; repeat 3; do b; done; repeat $(c) { d }", "a b c d"),
    ("repeat 3 a", "repeat a"),
    ("if [[ x ]] { a } elif (( y )) { b } else { c }; d", "a b c d"),
    ("if [[ x ]] a; while (( y )) { b }", "a b"),
    ("{ a } always { b }", "a b"),
    ("{a x}; {b;c x;}", "a b c"),
    ("f() { a }; g() b; f; g", "a b"),
    ("() { $1 } a; function { b }", "a b"),
    ("case x in y) a;| *) b;; esac", "a b"),
    ("if a >! x; then b >>| y &! fi; c >>& z &|", "a b c"),
]


@pytest.mark.parametrize(("line", "expected"), BASH_FORMS)
def test_bash_forms(line, expected):
    assert not syntax_errors(BASH, line)
    assert programs(line) == expected


@pytest.mark.parametrize(("line", "expected"), ZSH_FORMS)
def test_zsh_forms(line, expected):
    assert ZSH[0] is None or "parse error" not in syntax_errors(ZSH, line)
    assert programs(line) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a; if b; then c\nd", "a b c d"),
        ("a; fi; b; done; c ) d ;; e }", "a b c d e"),
        ("while a; do if b; then c; done; d", "a b c d"),
        ("a && || b | | c", "a b c"),
        ("a >\nb <<\nc", "a b c"),
        ("a <<E$(\nb", "b a"),
        ('a "$(b <<E)\nE\n"\nc', "b a c"),
        ("a $(b\nc", "b c a"),
        ("a 'x\nb \"y\nc `z\nd ${w\ne", "a b c d e"),
        ("x=(a\nb", "a b"),
        ("[[ x &&\na b c\n[[ y ]]", "[[ a"),
        ("case x in\na b\ny) c;; z) d;; esac", "a y c d"),
        ("for\na", "a"),
        ("() case x\na", "a"),
        ("f() {\na", "a"),
        ("a()\na", "a"),
        ("a *(e:'x':)\nb", "a b"),
        ("a (b c)\nd", "a b d"),
    ],
)
def test_the_commands_around_an_error_still_count(line, expected):
    assert programs(line) == f"? {expected}"


@pytest.mark.parametrize(
    "line",
    [
        "for f in *.py(N); do echo $f; done\ngit push --force",
        "for f (a b) rm -rf ~",
        "foreach d (/tmp/x ~)\nrm -rf $d\nend",
        "rm -rf ~/*(N)",
        "repeat 2 { git push --force }",
        "{git push --force}",
        "echo ${ git push --force; }",
        'echo "${| git push --force; }"',
        'echo "${ { pwd; }; }/src"; git push --force; echo "done"',
        "if [ -d x ]; then\ngit push --force",
    ],
)
def test_recommended_sees_into_these(line):
    gate = curt.Gate(curt.load_policy("recommended"), project=PROJECT)
    assert gate.call("c", "Bash", {"command": line}).action == "deny"


def test_nothing_beside_an_error_is_proved():
    assert all(action.unproven for action in actions("fi; pytest") if action.command)


# Random scripts, with random damage

SYMBOLS = "( ) (( )) { } [[ ]] $( <( ${ $(( ' \" ` ; ;; & && | < > << # = ! \\ () @( x=("
KEYWORDS = "if then fi for in do done case esac function time"
FRAGMENTS = [*SYMBOLS.split(), *(f" {word} " for word in KEYWORDS.split()), " ", "\n"]


def damaged_script(rng):
    text = rng.choice([random_script(rng, "/r"), rng.choice(BASH_FORMS + ZSH_FORMS)[0]])
    for _ in range(rng.randrange(4)):
        pieces = re.findall(r"\w+|\W", text)
        at = rng.randrange(len(pieces) + 1)
        pieces[at : at + rng.choice([0, 1, 1, 5, 500])] = rng.choice([[], [rng.choice(FRAGMENTS)]])
        text = "".join(pieces)
    return text


@pytest.fixture
def scripts(scale):
    rng = random.Random(22)
    return [damaged_script(rng) for _ in range(scale(200, 5000))]


def test_what_bash_accepts_is_read_whole(scripts):
    """Bash parses backquotes, arithmetic and here-documents only when it comes to run them.

    It also takes a broken `repeat` loop of zsh for a simple command, and with extglob it takes
    a leading `!(` for a glob. Before 5.3 it does not read the commands of `${ a; }`,
    nor those in a glob's parentheses.
    """
    unchecked = r"`|\(\(|<<(?!<)|repeat|^ *!\(|\$\{[\s|]|@\(\$\("
    checkable = [text for text in scripts if not re.search(unchecked, text)]
    accepted = [text for text in checkable if not syntax_errors(BASH, text)]
    assert len(accepted) > len(scripts) / 10
    assert [text for text in accepted if "Unreadable(" in repr(parse(text))] == []


def test_generated_scripts_are_read_whole():
    rng = random.Random(22)
    for _ in range(100):
        text = random_script(rng, "/r")
        assert "Unreadable(" not in repr(parse(text)), text


def finds_marker(text):
    return "Simple(words=[Word(text='marker'" in repr(parse(text))


def test_a_command_before_any_text_is_found(scripts):
    for text in scripts:
        assert programs(f"marker x y\n{text}").removeprefix("? ").startswith("marker"), text


def test_a_command_after_any_text_is_found_unless_it_is_quoted(scripts):
    for text in scripts:
        if re.search(r'<<"[^"\n]*\$\(', text):
            continue  # bash reads on to the `)` of a substitution in a delimiter
        if not finds_marker(f"{text}\n\nmarker x y"):
            # In a here-document, bash passes over what would be an error in any other place.
            errors = syntax_errors(BASH, f"{text}\n\n;; ;;")
            assert "<<" in text, text
            assert "`;; ;;'" not in errors, text


# Limits


@pytest.mark.parametrize(
    "piece",
    ["if a; then b; fi\n", "{ ", "(", "((", '"$(', "${", "; ", "! ", "a && ", "&& ", "a <<E\nE\n"],
)
def test_a_huge_script_is_refused(piece):
    with pytest.raises(LimitError, match="limit of"):
        parse(piece * (4_000_000 // len(piece)))


def test_reading_again_is_bounded():
    with pytest.raises(LimitError, match="read twice"):
        parse('a "${b:-' * 10 + "c" * 1_000_000)


@pytest.mark.parametrize("opening", ['a "$(', 'x=("$(', 'case a in @("$(', '[[ a =~ ("$(', "f() "])
@pytest.mark.parametrize("evals", [0, 19, 38])
def test_deep_nesting_meets_the_limit_before_the_end_of_the_stack(opening, evals):
    steps = "".join(f"s{n + 1}='eval \"$s{n}\"'; " for n in range(evals))
    line = f"s0='{opening * 100}'; {steps}eval \"$s{evals}\""
    gate = curt.Gate(curt.load_policy("recommended"), project=PROJECT)
    assert "nested deeper than the limit" in gate.call("c", "Bash", {"command": line}).reason
