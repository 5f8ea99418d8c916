"""Random changes to files, made through the hook by a program that it cannot read, then undone."""

import random
import re
import shutil

from tests.recorder.repositories import git, repository
from tests.restorer.agent import Agent, commit, put, tree

NAMES = ["a.py", "b c.txt", "é\n.md", "-x", "src/a.py", "src/[id].ts", "src/deep/d", "docs/*"]
GIT_STEPS = [
    ["add", "-A"],
    ["commit", "-qam", "Work", "--allow-empty"],
    ["reset", "-q", "--hard"],
    ["clean", "-qfd"],
    ["stash", "-q"],
]


def content(chance):
    texts = [b"", b"x = %d\n" % chance.randrange(10), b"\xef\xbb\xbfa\r\nb", chance.randbytes(40)]
    return chance.choice(texts)


def change(project, chance):
    path, other = (project / name for name in chance.sample(NAMES, 2))
    path.parent.mkdir(parents=True, exist_ok=True)
    is_file = path.is_file() and not path.is_symlink()
    match chance.choice(["write", "write", "delete", "move", "chmod", "link", "folder", "git"]):
        case "write":
            if path.is_symlink():
                path.unlink()
            path.write_bytes(content(chance))
        case "delete":
            path.unlink(missing_ok=True)
        case "move" if other.is_file():
            other.rename(path)
        case "chmod" if is_file:
            path.chmod(path.stat().st_mode ^ 0o111)
        case "link":
            path.unlink(missing_ok=True)
            path.symlink_to(other.name)
        case "folder" if path.parent != project:
            shutil.rmtree(path.parent)
        case "git":
            git(project, *chance.choice(GIT_STEPS))


def test_random_changes_are_undone(cli, home, store, scale, monkeypatch):
    for seed in range(scale(2, 150)):
        chance = random.Random(seed)
        project = repository(home / f"project{seed}")
        monkeypatch.chdir(project)
        commit(project, {name: content(chance) for name in chance.sample(NAMES, 5)})
        put(project, {name: content(chance) for name in chance.sample(NAMES, 4)})
        agent, trees = Agent(project, store, f"seed{seed}-"), []
        for _ in range(4):
            trees.append(tree(project))
            agent.run("tidy", instead=lambda: [change(project, chance) for _ in range(4)])  # noqa: B023
        n, last, index = chance.randint(1, 3), tree(project), (project / ".git/index").read_bytes()
        if last == trees[n - 1]:
            continue
        done = cli("restore", agent.session, "--call", n, "--and-later", "--yes")
        restored = tree(project)
        assert restored == restored | trees[n - 1], f"seed {seed}: a file is not as it was"
        assert set(last) <= set(restored), f"seed {seed}: a file was deleted"
        assert (project / ".git/index").read_bytes() == index
        assert "changed since" not in done.stdout, f"seed {seed}"
        if undo := re.search(r"--undo (\w+)", done.stderr):
            cli("restore", "--undo", undo[1], "--yes")
        assert tree(project) == restored | last, f"seed {seed}: the undo is not exact"
