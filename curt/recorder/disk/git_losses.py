"""What git's own commands would destroy, and what they put aside first."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from curt.actions.loss import steps
from curt.actions.loss.steps import GitStep, Step
from curt.model.site import is_within
from curt.recorder.disk.files import Times, blob_of, born, short_id
from curt.recorder.disk.memory import Memory
from curt.recorder.disk.unsaved import Unsaved
from curt.recorder.observe import UnseenError
from curt.support.checkouts import branch_at
from curt.support.git import Entry, Git, GitError, Status

_SECRET_FILE = re.compile(
    r"""(?ix)
    \.env(\.(local|prod|production|staging|live|development))*|(prod|production|secrets)\.env
    |id_(rsa|ed25519|ecdsa)|credentials(\.json)?|\.(netrc|pypirc|pgpass)|client_secret.*\.json
    |.*service.?account.*\.json|.*adminsdk.*\.json|.*(key|priv).*\.pem|.+\.(key|p12|pfx|tfstate)
    """
)
_NOT_SECRET = re.compile(r"(^|/)(tests?|fixtures|testdata)/|pub[^/]*$")


class GitLosses:
    """Follows the git commands of one call."""

    def __init__(self, disk: Unsaved, memory: Memory) -> None:
        self._disk = disk
        self._memory = memory
        # What the earlier steps did.
        self._added: list[steps.Add] = []
        self._committed: list[steps.Add | steps.Commit] = []
        self._stashed: list[steps.Stash] = []
        self._has_unstashed = False
        self._switched_to: str | None = None
        self._has_named_head = False
        self.has_brought_changes = False  # into the files, which the disk does not show yet

    def apply(self, step: GitStep) -> None:
        match step:
            case steps.Add():
                self._added.append(step)
            case steps.Commit():
                self._committed += [*self._added, step]
            case steps.Stash():
                self._stashed.append(step)
            case steps.Uncommit():
                self.has_brought_changes = True
            case steps.Unstash() | steps.DropStash():
                self._has_unstashed = isinstance(step, steps.Unstash)
                self.has_brought_changes |= self._has_unstashed and not self._stashed
                del self._stashed[-1:]
            case steps.Switch():
                self._switched_to = step.branch or self._switched_to
                self._has_named_head |= step.branch is None

    # Files

    def files_destroyed(self, step: GitStep) -> Iterator[str]:
        if isinstance(step, steps.Discard) and self._may_name_files(step):
            yield from self._discarded(step)
        elif isinstance(step, steps.Clean):
            yield from self._cleaned(step)
        elif isinstance(step, steps.DropStash) and self._stashed:
            stash, status = self._stashed.pop(), self._status(step)
            for path, entry in status.entries.items():
                if _puts_aside(stash, path, entry, status.top):
                    yield from self._disk.listed(path, status)

    def _may_name_files(self, step: steps.Discard) -> bool:
        """False for `git checkout main`, which then needs no `git status`."""
        self._top(step)
        return not step.pathspecs or any(
            re.search(r"^:|[*?\[]", name) or os.path.lexists(os.path.join(step.path, name))
            for name in step.pathspecs
        )

    def _discarded(self, step: steps.Discard) -> Iterator[str]:
        status = self._status(step)
        for path, entry in status.entries.items():
            is_changed = entry.is_edited or (entry.is_staged and step.staged_too)
            if is_changed and _is_named(step, path, status.top):
                files = self._disk.listed(path, status)
                yield from filter(self._is_being_resolved, files) if entry.is_conflict else files

    def _is_being_resolved(self, path: str) -> bool:
        """Whether the person has worked on a conflict. If not, all of it comes from commits."""
        return not self._memory.was_running(Times.of(os.lstat(path)).changed)

    def _cleaned(self, step: steps.Clean) -> Iterator[str]:
        status = self._status(step)
        for listed, entry in status.entries.items():
            if entry.standing == "changed" or (entry.is_folder and not step.folders):
                continue
            if entry.standing == "ignored" and not step.ignored:
                continue
            if not step.repositories and os.path.lexists(f"{listed}/.git"):
                continue
            for path in self._disk.listed(listed, status):
                is_ignored = status.entry(path).standing == "ignored"
                is_taken = step.ignored if is_ignored else step.untracked
                is_taken &= (
                    step.repositories or self._disk.top_of(os.path.dirname(path)) == status.top
                )
                names = path[len(status.top) :]
                is_spared = step.untracked and any(
                    fnmatchcase(f"{names}/", f"*/{pattern.strip('/')}/*")
                    for pattern in step.excluded
                )
                if is_taken and not is_spared and _is_named(step, path, status.top):
                    yield path

    def is_put_aside(self, path: str, step: Step) -> bool:
        """Whether an earlier step of the call gave a file to git."""
        top = self._disk.top_of(os.path.dirname(path))
        savers: list[GitStep] = [*self._committed, *self._stashed]
        if not (isinstance(step, steps.Discard) and step.staged_too):
            savers += self._added
        if not top or not savers:
            return False
        entry = self._disk.entry(path)
        return any(_puts_aside(saver, path, entry, top) for saver in savers)

    def texts_kept(self, path: str, step: Step) -> set[str]:
        """The ids of texts that git still has after the step, and that the file may have had."""
        status = self._disk.status(self._disk.top_of(os.path.dirname(path)))
        if status is None:
            return set()
        entry = status.entry(path)
        if entry.standing != "changed" or not entry.committed.strip("0"):  # it may have been moved
            kept = {other.committed for other in status.entries.values()}
        else:
            kept = {entry.committed}
        if not (isinstance(step, steps.Discard) and step.staged_too):
            kept.add(entry.staged)
        return kept - {""}

    def secrets(self, step: steps.Add) -> Iterator[str]:
        """The new files of secrets that `git add` would take in."""
        top = self._top(step)
        if step.pathspecs and all(
            os.path.isfile(os.path.join(step.path, name)) for name in step.pathspecs
        ):
            return  # the catalogue goes by their names
        status = self._status(step)
        for listed, entry in status.entries.items():
            for path in self._disk.listed(listed, status) if entry.standing == "untracked" else ():
                is_new = status.entry(path).standing == "untracked"
                if is_new and _holds_secrets(path[len(top) :]) and _is_named(step, path, top):
                    yield path

    # Commits and stashes

    def history_destroyed(self, step: GitStep) -> Iterator[str]:
        git = self._disk.git(self._top(step))
        if isinstance(step, steps.Discard) and step.reset_to and not self._has_named_head:
            if self._committed:
                raise UnseenError("the call makes a commit first")
            branch = self._switched_to or branch_at(git.top)
            target = (
                step.reset_to.replace("HEAD", branch, 1)
                if self._switched_to and branch
                else step.reset_to
            )
            yield from _commits_only_in(git, [branch] if branch else [], but_not=[target])
        elif isinstance(step, steps.DropBranches):
            yield from _commits_only_in(git, list(step.names))
        elif isinstance(step, steps.DropStash) and not self._has_unstashed:
            yield from self._stashed_only(git, step)

    def _stashed_only(self, git: Git, step: steps.DropStash) -> Iterator[str]:
        """The files whose text in the dropped stashes is nowhere else."""
        if not git.ask("for-each-ref", "refs/stash"):
            return
        for line in git.ask(
            "rev-list", "-g", "--timestamp", "--parents", "refs/stash"
        ).splitlines():
            seconds, stash, base, _, *untracked = line.split()
            if (
                step.name
                and git.ask("rev-parse", "--verify", "--end-of-options", step.name) != stash
            ):
                continue
            made = int(seconds) * 1000 + 999
            pairs = [(base, stash), *(("--root", commit) for commit in untracked)]
            for pair in pairs:
                listing = git.ask("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=d", *pair)
                for old, new, name in re.findall(r":\d+ \d+ (\w+) (\w+) \w\0([^\0]+)", listing):
                    path = os.path.join(git.top, name)
                    is_own = self._memory.had_made(path, made, {short_id(old)})
                    if blob_of(path) != short_id(new) and not is_own:
                        yield path

    def has_own_history(self, git_folder: str) -> bool:
        """Whether a repository has commits that no remote has, and the session did not make it."""
        top = os.path.dirname(git_folder)
        if (birth := born(git_folder)) and self._memory.was_running(birth):
            return False
        if self._disk.top_of(top) != top:
            return True
        try:
            own = self._disk.git(top).ask(
                "--git-dir=.git", "rev-list", "-1", "--all", "--not", "--remotes"
            )
        except GitError:
            return True
        return bool(own)

    def _top(self, step: GitStep) -> str:
        top = self._disk.top_of(step.path) if os.path.isdir(step.path) else None
        if top is None:
            raise UnseenError("it is not in a repository")
        return top

    def _status(self, step: GitStep) -> Status:
        status = self._disk.status(self._top(step))
        if status is None:
            raise UnseenError("it is in a second repository")
        return status


def _commits_only_in(
    git: Git, branches: list[str], but_not: list[str] | None = None
) -> Iterator[str]:
    """A phrase for the commits that only these branches, or else a detached HEAD, lead to."""
    tips = [f"refs/heads/{name}" for name in branches] or ["HEAD"]
    others = [*(f"--exclude={name}" for name in branches), "--branches", "--tags", "--remotes"]
    kept = [*others, "--end-of-options", *(but_not or ())]
    count = int(git.ask("rev-list", "--count", *tips, "--not", *kept, "--"))
    if count:
        yield f"{count:,} unpushed commit{'s' * (count > 1)}"


def _holds_secrets(path: str) -> bool:
    return bool(_SECRET_FILE.fullmatch(os.path.basename(path))) and not _NOT_SECRET.search(path)


def _puts_aside(step: GitStep, path: str, entry: Entry, top: str) -> bool:
    if not is_within(os.path.realpath(step.path), top) or not _is_named(step, path, top):
        return False
    if isinstance(step, steps.Commit):
        return entry.standing == "changed" and (step.takes_edits or not entry.is_edited)
    if entry.standing == "ignored":
        return isinstance(step, steps.Stash) and step.ignored
    assert isinstance(step, steps.Stash | steps.Add)
    return step.untracked or entry.standing != "untracked"


def _is_named(step: GitStep, path: str, top: str) -> bool:
    """Whether a step's pathspecs take in a file."""
    included: list[bool] = []
    excluded: list[bool] = []
    for pathspec in step.pathspecs:
        magic = re.match(r":\([^)]*\)|:[/!^]*|", pathspec)
        assert magic
        start = top if re.search("/|top", magic[0]) else os.path.realpath(step.path)
        pattern = os.path.normpath(os.path.join(start, pathspec[magic.end() :]))
        fits = is_within(path, os.path.realpath(pattern)) or fnmatchcase(path, pattern)
        fits = fits or fnmatchcase(path, f"{pattern}/*")
        (excluded if re.search("[!^]|exclude", magic[0]) else included).append(fits)
    return (any(included) or not included) and not any(excluded)
