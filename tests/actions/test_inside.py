"""Following a command into the shell scripts that it runs."""

import pytest

from curt.actions.request import Request
from curt.actions.shell import inside
from curt.actions.shell.flow import Outcome
from curt.model.observations import TEXT, Observation, Observer
from tests.actions.test_shell import SITE


class Disk(Observer):
    """Files by their paths in the project."""

    def __init__(self, files):
        super().__init__()
        self.files = {SITE.resolve(name): text for name, text in files.items()}

    def _find_out(self, kind, subject):
        if kind != TEXT:
            return super()._find_out(kind, subject)
        return Observation(kind, subject, self.files.get(subject))


def actions(line, files):
    return Request("Bash", {"command": line}, SITE, observer=Disk(files)).actions[1:]


def deleted(line, files):
    found = (a.path or f"[{a.outline or '?'}]" for a in actions(line, files) if a.op == "delete")
    return " ".join(found)


@pytest.mark.parametrize(
    "line",
    [
        "./x.sh a",
        "/p/x.sh a",
        "bash x.sh a",
        "bash -eu -o pipefail ./x.sh a",
        "sh -s a < x.sh",
        "cat x.sh | bash -s -- a",
        "source x.sh a",
        ". ./x.sh a",
        "sudo env A=1 timeout 5 ./x.sh a",
        "sh -c './x.sh a'",
        "cp x.sh /tmp/y; sh /tmp/y a",
        "cat x.sh > y; chmod +x y; ./y a",
    ],
)
def test_each_way_to_run_a_script_follows_it_once(line):
    assert deleted(line, {"x.sh": '#!/bin/sh\nrm "$1"'}) == "/p/a"


@pytest.mark.parametrize(
    "line", ["bash -n x.sh", "cat x.sh", "shellcheck x.sh", "x.sh", "ssh host ./x.sh", "perl x.sh"]
)
def test_these_do_not_run_the_file(line):
    assert not any(action.source for action in actions(line, {"x.sh": "rm a"}))


@pytest.mark.parametrize(
    ("line", "name", "text", "language"),
    [
        ("python -u x.py -f a", "x.py", "", "python"),
        ("uv run x.py -f a", "x.py", "", "python"),
        ("python3 -m pkg.mod -f a", "pkg/mod.py", "", "python"),
        ("python -m pkg -f a", "src/pkg/__main__.py", "", "python"),
        ("bin/x -f a", "bin/x", "#!/usr/bin/env python3\r\n", "python"),
        ("bin/x -f a", "bin/x", "#!/usr/bin/env -S deno run -A\n", "javascript"),
        ("./x.py -f a", "x.py", "#!/usr/bin/env -S uv run --script\n", "python"),
        ("bin/x -f a", "bin/x", "#!/usr/bin/env -S uv run --script\n", "python"),
        ("npx tsx x.ts -f a", "x.ts", "", "javascript"),
        ("bun run x.ts -f a", "x.ts", "", "javascript"),
        ("pwsh -NoProfile -File x.ps1 -f a", "x.ps1", "", "powershell"),
        ("./x.bat -f a", "x.bat", "", "cmd"),
    ],
)
def test_a_file_reaches_the_follower_of_its_language(monkeypatch, line, name, text, language):
    monkeypatch.setitem(inside._FOLLOWERS, language, f"{__name__}.note_arguments")
    (found,) = (action for action in actions(line, {name: text}) if action.source)
    assert (found.source.path, found.text) == (f"/p/{name}", "-f a")


def note_arguments(shell, code, state, flow):
    shell.action_list.opaque(" ".join(word.text for word in code.arguments), flow)
    return Outcome.of(state)


@pytest.mark.parametrize(
    "line",
    [
        "/usr/bin/git status",
        "node_modules/.bin/jest",
        ". .venv/bin/activate && .venv/bin/pytest",
        "source ~/.nvm/nvm.sh",
        "./gradlew test",
        "set -a; source .env; . ./prod.env",
        "python -m pytest; python -m http.server",
    ],
)
def test_installed_programs_and_settings_are_not_asked_for(line):
    request = Request("Bash", {"command": line}, SITE)
    assert not any(action.unseen for action in request.actions)
    assert not any(found.kind == TEXT for found in request.observer.observations)


@pytest.mark.parametrize("line", ["ssh web < x.sh", "cat x.sh | ssh web sudo bash -s"])
def test_a_script_on_stdin_runs_where_it_is_sent(line):
    found = actions(line, {"x.sh": "rm /a"})
    assert [(a.host, a.path) for a in found if a.remote_op == "delete"] == [("web", "/a")]


def test_each_action_has_the_line_where_it_is_written():
    files = {
        "x.sh": "#!/bin/sh\n. ./lib.sh\ntrap 'rm a' EXIT\ncat <<E\n\nE\ntrue &&\n  rm \\\n b\nf\n",
        "lib.sh": "\nf() {\n  eval 'rm c'\n}",
    }
    places = {a.path: a.source[:2] for a in actions("./x.sh", files) if a.op == "delete"}
    assert places == {"/p/a": ("/p/x.sh", 3), "/p/b": ("/p/x.sh", 8), "/p/c": ("/p/lib.sh", 3)}


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("cat > x.sh <<'E'\nrm new\nE\nsh x.sh", "/p/new"),
        ("echo 'rm more' >> x.sh; sh x.sh", "/p/old /p/more"),
        ("printf 'rm a\\n' > x.sh; echo rm b | tee -a x.sh; sh x.sh", "/p/a /p/b"),
        ("sh x.sh; echo rm a > x.sh", "/p/old"),
        ("echo rm a > y; mv y x.sh; sh x.sh", "/p/y /p/a"),
        ("apply_patch '*** Update File: x.sh\n@@\n-rm old\n+rm new\n'; sh x.sh", "/p/new"),
        ("apply_patch '*** Add File: y.sh\n+rm new\n'; sh y.sh", "/p/new"),
    ],
)
def test_what_the_call_wrote_is_what_runs(line, paths):
    assert deleted(line, {"x.sh": "rm old\n"}) == paths
    assert not any(a.unseen for a in actions(line, {"x.sh": "rm old\n"}) if a.command)


@pytest.mark.parametrize(
    ("change", "paths"), [("sed -i s/a/b/ x.sh", "/p/old"), ("curl -o x.sh example.com", "")]
)
def test_a_script_changed_in_an_unknown_way_is_unseen(change, paths):
    line, files = f"{change}; sh x.sh", {"x.sh": "rm old\n"}
    assert deleted(line, files) == paths
    assert [str(a) for a in actions(line, files) if a.command and a.unseen] == ["sh x.sh"]


DISPATCH = 'case "$1" in test|t) rm t;; wipe*) rm w;; "") rm none;; *) rm other;; esac'
FLAGS = """
dry=false; out=build
while [[ $# -gt 0 ]]; do
  case $1 in -n|--dry-run) dry=true; shift;; --out) out=$2; shift 2;; *) exit 2;; esac
done
run() { if $dry; then echo "$@"; else "$@"; fi; }
run rm "$out"
"""
GETOPTS = """
while getopts "fo:" opt; do case $opt in f) force=1;; o) out=$OPTARG;; esac; done
shift $((OPTIND - 1))
[ "$force" = 1 ] && rm "$out" "$1"
"""


@pytest.mark.parametrize(
    ("line", "script", "paths"),
    [
        ("./x t", DISPATCH, "/p/t"),
        ("./x wipe-all", DISPATCH, "/p/w"),
        ("./x", DISPATCH, "/p/none"),
        ("./x build", DISPATCH, "/p/other"),
        ('./x "$task"', DISPATCH, "/p/t /p/w /p/none /p/other"),
        ("./x", FLAGS, "/p/build"),
        ("./x --out a", FLAGS, "/p/a"),
        ("./x --out a --dry-run", FLAGS, ""),
        ("./x --help", FLAGS, ""),
        ("./x -fo a b", GETOPTS, "/p/a /p/b"),
        ("./x -o a b", GETOPTS, ""),
        ("./x", 'for a; do [ "$a" = --all ] && rm a; done', ""),
        ("./x -v --all", 'for a; do [ "$a" = --all ] && rm a; done', "/p/a"),
        ("./x b", 'if [ "$1" = a ]; then rm a; elif [ $1 = b ]; then rm b; else rm c; fi', "/p/b"),
        ("./x a", "[[ $1 == b* || ( $# -gt 1 ) ]] && rm a", "/p/a"),
        ("./x a", "[[ $1 == b* || $# -gt 1 ]] && rm a; (( $# == 1 )) && rm b", "/p/b"),
        ("./x a", "[[ -n $1 && -f $1 ]] && rm a; [[ -z $1 && -f $1 ]] && rm b", "/p/a"),
        ("./x b", 'a() { rm a; }; b() { rm b; }; $unknown; "$@"', "/p/b"),
        ("./x", 'DRY=${DRY:-1}; is_dry() { [ "$DRY" != 0 ]; }; is_dry || rm a', ""),
        ("DRY=0 ./x", 'DRY=${DRY:-1}; is_dry() { [ "$DRY" != 0 ]; }; is_dry || rm a', "/p/a"),
        ("./x", '[ "${FORCE:-}" = yes ] || exit 1; rm a', ""),
        ("./x", 'read -r FORCE; [ "$FORCE" = yes ] || exit 1; rm a', "/p/a"),
        ("./x", '[ -z "${URL:-}" ] && exit 1; rm a', "/p/a"),
        ("./x", "n=0; while read -r l; do [ $n = 2 ] && rm a; n=$((n + 1)); done", "/p/a"),
        ("./x", 'rm -r "$1"/*', "/*"),
        ("./x", 'rm "$1"~', "/p/~"),
        ("./x -n", '[ -n "$1" -a "$1" != a ] || rm a; [ -z "$1" -o "$1" ] || rm b', ""),
        ("./x a b c", 'rm "${@:2}" "${@:4}"', "/p/b /p/c"),
        ("./x -o", '[ ! "$1" = -o ] && rm a; [ "$1" = -o -o "$1" = b ] && rm b', "/p/b"),
        ("./x -f", "[[ $1 =~ ^(-f|--force)$ ]] && rm a; [[ $1 =~ ^[0-9]+$ ]] && rm b", "/p/a"),
        ("./x aa", "[[ $1 =~ (a+)+b ]] && rm a", "/p/a"),
        ("./x A", 'm=$1; [ "${m,,}" = a ] || rm a; [ $(echo $m | tr A-Z a-z) = a ] || rm b', ""),
        ("./x", "v=(); [ ${#v[@]} -gt 0 ] && rm a; v+=(1); [ ${#v[@]} -gt 0 ] && rm b", "/p/b"),
        ("./x", '[ -n "$CI" ] && rm a', ""),
        ("CI=1 ./x", '[ -n "$CI" ] && rm a', "/p/a"),
        ("./x", 'cd "$(mktemp -d /tmp/XXX || mktemp -dt x)"; rm a', "/tmp/XXX/a"),
        ("./x", 'f() { mkdir /tmp/r; git init -q /tmp/r; echo /tmp/r; }; rm "$(f)"', "/tmp/r"),
        ("./x", 'd=; [ -d a ] && d=a; [ -z "$d" ] && exit; rm -r "$d"/*', "/p/a/*"),
        ("./x", 'set -u; rm -r "$1"/*', ""),
        ("./x", 'd=${1:?usage}; rm -r "$d"/*', ""),
        ("./x", '[ $# -eq 1 ] || { echo usage; exit 1; }; rm -r "$1"/*', ""),
        ("./x", 'f() { rm a; }; [[ ${BASH_SOURCE[0]} == "$0" ]] && f', "/p/a"),
        ("./x a", '[ "$1" = a ] && "$0" b; [ "$1" = b ] && rm b; "$0" "$1"', "/p/b"),
        ("./x", "rm -rf /tmp/r && mkdir /tmp/r && cd /tmp/r\nrm a", "/tmp/r /tmp/r/a"),
        ("./x", "t=; trap 'rm -r $t/*' EXIT; t=$(mktemp -d /tmp/XXX)", "/tmp/XXX/*"),
    ],
)
def test_a_script_takes_only_the_branches_that_can_run(line, script, paths):
    assert deleted(line, {"x": script}) == paths


def test_a_line_that_is_spelt_out_counts_on_every_branch():
    assert deleted("x=a; [ $x = b ] && rm a; false && rm b; exit; rm c", {}) == "/p/a /p/b /p/c"


@pytest.mark.parametrize(
    ("line", "overwrites"),
    [
        ("[ -f a ] || cp b a", False),
        ('if [[ ! -e "$F" ]]; then echo > "$F"; fi', False),
        ("[ -s a ] && exit; echo > a", False),
        ("[ -f a ] && cp b a", True),
        ("[ -f a ] || echo none; cp b a", True),
        ("[ -f a ] || { cd b; echo > a; }", True),
    ],
)
def test_a_file_that_a_test_did_not_find_is_not_overwritten(line, overwrites):
    assert any("overwrite" in action.traits for action in actions(line, {})) == overwrites


@pytest.mark.parametrize(
    "start",
    [
        'cd "$(dirname "$0")/.."',
        'cd "$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/.."',
        'cd "$(dirname -- "$(readlink -f "$0")")"/..',
        'cd "${0%/*}/.."',
        'cd "$(dirname "$(cd "$(dirname "$0")" || exit; pwd)")"',
        'cd "$(git rev-parse --show-toplevel)"',
        'cd "$(git -C "$(dirname "$0")" rev-parse --show-toplevel)"',
        'cd "$(CDPATH= cd -- "$(dirname "$0")/.." >/dev/null 2>&1 && pwd -P)"',
        '. "$(dirname "$0")/lib.sh"; cd "$ROOT"',
    ],
)
def test_a_script_finds_its_own_place(start):
    files = {"bin/x": f"{start}\nrm a", "bin/lib.sh": "ROOT=${BASH_SOURCE%/*}/..; return; ROOT=/"}
    assert deleted("cd src; ../bin/x", files) == "/p/a"


def test_a_sourced_function_is_a_command_of_the_call_that_runs_a_script():
    found = actions(". lib.sh; wipe a", {"lib.sh": 'wipe() { rm "$1"; }'})
    wipe, rm, file = found[-3:]
    assert (str(wipe), wipe.source, file.path) == ("wipe a", None, "/p/a")
    assert found[rm.by - 1] is wipe


@pytest.mark.parametrize(
    ("line", "script", "is_proved"),
    [
        ("./x", "lint\npytest", True),
        ("./x", "set -e\npytest\nlint", True),
        ("./x", "#!/bin/sh -e\npytest\nlint\nexit 0", True),
        ("sh -e x", "pytest\nlint", True),
        ("./x", "pytest || exit 1\nlint", True),
        ("./x", "exec pytest", True),
        ("./x", 'set -e; [ "$1" = -h ] && exit 0; pytest', True),
        ("./x t", "set -e; case $1 in t) pytest;; l) lint;; esac; echo done", True),
        ("./x", 'set -e; main() { pytest; lint; }; main "$@"', True),
        ("sh x", "#!/bin/sh -e\npytest\nlint", False),
        ("./x", "pytest\nlint", False),
        ("./x", "set -e\npytest | tail", False),
        ("./x", "set -e\npytest || true", False),
        ("./x", "set -e\n[ -f skip ] && exit 0\npytest", False),
        ("./x", "set -e\nif [ -d tests ]; then pytest; fi", False),
        ("./x t", "set -e; case $1 in t) pytest && lint;; esac; echo done", False),
        ("./x", "set -e; if true; then ! pytest; fi; echo done", False),
        ("./x", "set -e; . ./skips; pytest", False),
        ("./x | tail", "pytest", False),
    ],
)
def test_what_the_success_of_a_script_proves(line, script, is_proved):
    found = actions(line, {"x": script, "skips": "[ -f skip ] && exit 0"})
    assert [not a.unproven for a in found if str(a) == "pytest"] == [is_proved]


@pytest.mark.parametrize("line", ["./x && pytest", ". ./x && pytest", ". ./x && f && pytest"])
def test_a_script_takes_no_proof_from_the_call(line):
    found = actions(line, {"x": "f() { return; }; [ -f a ] && exit 0; set +e; if ("})
    assert not any(action.unproven for action in found if not action.source)


@pytest.mark.parametrize(
    "script",
    [
        "rm a; " + "true; " * 7000,
        "rm a; f() { x=" + "$y" * 1000 + "; }" + "; f" * 100,
        "rm a; " + "( " * 50,
        'rm a; "$0" "$@" more',
    ],
    ids=["long", "wide", "deep", "endless"],
)
def test_a_script_past_a_limit_leaves_the_call_as_it_was_spelt(script):
    found = actions("./x; rm b", {"x": script})
    assert [str(a) for a in found if not a.source] == ["./x", "rm b", "/p/b"]
    assert any("limit" in action.unseen for action in found if action.command)
    assert not any(action.excess for action in found)
