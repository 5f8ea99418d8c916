"""Following a command into the shell scripts that it runs."""

import pytest

from curt.actions.request import Request
from curt.actions.shell import inside
from curt.actions.shell.flow import Outcome
from curt.model.observations import Observation, Observer
from tests.actions.test_shell import SITE


class Disk(Observer):
    """Files by their paths in the project."""

    def __init__(self, files):
        super().__init__()
        self.files = {SITE.resolve(name): text for name, text in files.items()}

    def _find_out(self, kind, subject):
        if kind != "text":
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
    assert request.observer.observations == []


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
