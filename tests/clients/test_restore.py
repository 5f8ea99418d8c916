"""The real clients destroy uncommitted work in five ways, and all of it comes back."""

import json
import shutil
from pathlib import Path

import pytest

from tests.clients.sandbox import claude_script, codex_script, play_claude, play_codex
from tests.recorder.repositories import repository
from tests.restorer.agent import commit, put, tree

pytestmark = pytest.mark.clients

NPM = shutil.which("npm")  # found now, since a test has a bare PATH

COMMITTED = {
    "shop/cart.py": "total = 0\n",
    "Makefile": "clean:\n\trm -f *.csv\n",
    "tidy.py": "import os\nos.remove('plan.md'.replace('plan', 'PLAN'))\n",
    "package.json": json.dumps({"scripts": {"reset": "rm -r drafts"}}),
}
WORK = {
    "NOTES.md": "Ask about rounding.\n",
    "shop/cart.py": "total = 0  # in cents\n",
    "survey.csv": "id,answer\r\n1,yes\r\n",
    "PLAN.md": "1. Discounts\n",
    "drafts/post.md": "Nearly done",
}


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_five_losses(cli, home, project, agent):
    commit(repository(project), COMMITTED)
    put(project, WORK)
    cli("init", "--agent", agent)
    npm = f"PATH={Path(NPM).parent}:$PATH npm run reset"
    calls = ["rm NOTES.md", "git checkout -- shop/cart.py", "make clean", "python3 tidy.py", npm]
    before = tree(project)
    if agent == "codex":
        play_codex(codex_script(calls, "-s", "danger-full-access"), home, project)
    else:
        play_claude(claude_script(calls, "--allowedTools", "Bash"), home, project)
    assert {name for name in before if tree(project).get(name) != before[name]} == set(WORK)

    listed = [(row["call"], row["path"], row["origin"]) for row in cli.json("restore", "last")]
    assert listed == [(n, f"{project}/{name}", "copy") for n, name in enumerate(WORK, 1)]
    cli("restore", "last", "--call", 1, "--and-later", "--yes")
    assert tree(project) == before
