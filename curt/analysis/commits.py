"""The commits that a session made, worked out from what git printed.

A hash that `git log` shows counts only if an earlier command of the session made that commit.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from curt.actions.action import Action
from curt.analysis.session import analyse
from curt.model.calls import Wait
from curt.model.session import Session
from curt.model.timeline import RecordedCall

_HASH = r"(?P<hash>[0-9a-f]{7,64})"
_ANNOUNCED = re.compile(
    rf"(?m)(?:^|\r)\[(?P<branch>[^\]\n]{{1,300}}?)(?: \([^)\n]+\))? {_HASH}\] (?P<subject>[^\r\n]*)"
)
_LOGGED = re.compile(
    rf"(?m)^(?:\* +)?(?:commit )?{_HASH}(?: \([^\n]*?\)(?= |$))?"
    r"(?:\n(?:\w+: .*\n)+\n {4}|[ \t|:]+|$)(?P<subject>.*)"
)
_ALONE = re.compile(rf"(?m)^{_HASH}$")
_PUSHED = re.compile(rf"(?m)^[ +]*[0-9a-f]{{7,}}\.\.\.?{_HASH} +(?P<branch>\S+) -> ")
_FED = re.compile(r"\bcommit\b.{0,300}?<<.*\n(.+)")  # the first line of a here-document
_FAILED = re.compile(r"(?m)^(nothing (added )?to commit|no changes added|Aborting commit|CONFLICT)")


class Maker(NamedTuple):
    """A git command that can make a commit."""

    inert: str  # the options with which it makes none
    proof: str = ""  # what it prints when it made one, if success alone does not show that


_STOPS = "--abort --quit --no-commit"
_MERGED = r"Merge made by|Rebasing \(\d+/\d+\)\s+\S{0,4}Successfully rebased"
_MAKERS = {
    "commit": Maker("--dry-run --short --porcelain --help -h"),
    "cherry-pick": Maker(f"{_STOPS} --skip --ff -n"),
    "revert": Maker(f"{_STOPS} --skip -n"),
    "am": Maker(f"{_STOPS} --skip --show-current-patch"),
    "merge": Maker(f"{_STOPS} --squash --ff-only", _MERGED),
    "pull": Maker(f"{_STOPS} --squash --ff-only", _MERGED),
    "rebase": Maker(_STOPS, _MERGED),
}
_MOVERS = {*_MAKERS, "checkout", "switch", "reset", "bisect"}
_SHOWERS = {"log": _LOGGED, "show": _LOGGED, "rev-parse": _ALONE, "push": _PUSHED}
_NOT_FROM_HEAD = {"--all", "--branches", "--remotes", "--reverse", "--skip", "--grep", "--author"}
_NOT_FROM_HEAD |= {"--merges", "--no-merges", "--until", "--before", "--tags", "-S", "-G"}
_MAY_MATTER = re.compile("|".join([*_MOVERS, *_SHOWERS]))
_MOST_WAITING = 20  # how many of the latest quiet commits a later command may give a hash to


class Commit(Struct):
    """A commit that call `n` made. `hash` is as git printed it, and None if it never did."""

    n: int
    kind: str  # git's subcommand, or `amend`
    hash: str | None = None
    subject: str | None = None
    branch: str | None = None
    folder: str | None = None


class _Git(NamedTuple):
    """One git command of a call."""

    step: int
    verb: str
    operands: list[str]
    options: set[str]
    action: Action

    @property
    def can_commit(self) -> bool:
        maker = _MAKERS.get(self.verb)
        return maker is not None and self.options.isdisjoint(maker.inert.split())

    @property
    def subject(self) -> str | None:
        """The first line of the first message, where the command spells it out."""
        given = (option.partition("=") for option in self.options)
        messages = [text for name, _, text in given if name in ("-m", "--message") and text.strip()]
        if not messages or self.verb not in ("commit", "merge"):
            return None
        first = min(messages, key=str(self.action).find).strip().partition("\n")[0]
        return None if "$" in first or "`" in first else first.strip()

    def shows_head(self, branch: str | None) -> bool:
        refs = self.operands[1:] if self.verb == "push" else self.operands
        is_head = all(ref.partition(":")[0] in ("HEAD", "@", branch) for ref in refs)
        is_own_branch = self.verb == "push" and branch is None and len(refs) == 1
        return (is_head or is_own_branch) and self.options.isdisjoint(_NOT_FROM_HEAD)


class _Quiet(Struct):
    """A commit whose hash has not been seen yet."""

    commit: Commit
    step: int
    is_proven: bool  # whether it is certain that the commit was made
    is_head: bool = True  # nothing has moved HEAD since


def commits_of(session: Session) -> list[Commit]:
    """The session's own commits, oldest first."""
    prompts = [
        message.ts
        for message in session.messages
        if message.role == "user" and not message.subagent
    ]
    finder = _Finder()
    previous = 0
    for call in analyse(session).own_calls:
        if call.outcome == "refused":
            continue
        if isinstance(call.decoded, Wait):
            finder.read_late_output(call.output)
        elif call.command and "git" in call.command and _MAY_MATTER.search(call.command):
            if any(previous < ts <= call.ts for ts in prompts):
                finder.move_head()  # the user may have committed between turns
            finder.read(call, list(_git_commands(call.actions)))
            previous = call.ts
    unnamed = [quiet.commit for quiet in finder.quiet if quiet.is_proven]
    return sorted(finder.named + unnamed, key=lambda commit: commit.n)


def _git_commands(actions: Sequence[Action]) -> Iterator[_Git]:
    for step, action in enumerate(actions):
        if (command := action.command) and command.program == "git" and command.operands:
            verb, *operands = (word.text for word in command.operands)
            yield _Git(step, verb, operands, command.options, action)


class _Finder:
    """Reads calls in order, and keeps each quiet commit until a later command gives its hash."""

    def __init__(self) -> None:
        self.named: list[Commit] = []
        self._hashes: set[str] = set()  # of the named commits, cut to the shortest that git prints
        self.quiet: list[_Quiet] = []

    def move_head(self) -> None:
        for quiet in self.quiet:
            quiet.is_head = False

    def read(self, call: RecordedCall, commands: list[_Git]) -> None:
        output = re.sub(r"\x1b\[[\d;]*[mK]", "", call.output).replace("\r\n", "\n")
        announced = _announcements(output, commands)
        for git in commands:
            if git.verb in _MOVERS:
                self.move_head()
            if git.step in announced:
                for found in announced[git.step]:
                    self._add(_as_announced(_commit(call, git), found))
            elif git.can_commit:
                self._note_quiet(call, git, output)
            elif git.verb in _SHOWERS:
                # Output does not say which command printed it, so an earlier one casts doubt.
                earlier = {other.verb for other in commands if other.step < git.step}
                is_first = earlier.isdisjoint({"log", "show", "rev-parse"})
                self._name_quiet(call.n, git, output, is_first=is_first or git.verb == "push")

    def read_late_output(self, output: str) -> None:
        """Read more output of a command that was still running when its call returned."""
        if self.quiet and not self.quiet[-1].is_proven and (found := _ANNOUNCED.search(output)):
            self._add(_as_announced(self.quiet.pop().commit, found))

    def _note_quiet(self, call: RecordedCall, git: _Git, output: str) -> None:
        succeeded = call.outcome == "ok" and not git.action.unproven
        if (proof := _MAKERS[git.verb].proof) and "--continue" not in git.options:
            is_proven = bool(re.search(proof, output)) or (succeeded and "--no-ff" in git.options)
            if not is_proven or "Already up" in output:
                return
        elif succeeded or not _FAILED.search(output):
            is_proven = succeeded
        else:
            return
        self.quiet.append(_Quiet(_commit(call, git), git.step, is_proven))

    def _name_quiet(self, n: int, git: _Git, output: str, is_first: bool) -> None:
        """Give hashes to quiet commits, from the output of a command that shows commits."""
        shown = list(_SHOWERS[git.verb].finditer(output)) if self.quiet else []
        for quiet in reversed(self.quiet[-_MOST_WAITING:]):
            commit = quiet.commit
            if commit.folder != git.action.folder:
                continue
            if shown and commit.n == n and quiet.step in git.action.needs:
                quiet.is_proven = True  # this command ran only because the commit succeeded
            new = [line for line in shown if line["hash"][:7] not in self._hashes]
            found = next((line for line in new if _has_subject(line, commit.subject)), None)
            is_head = quiet.is_proven and quiet.is_head and git.shows_head(commit.branch)
            if not found and is_head and is_first and new and new[0] is shown[0]:
                found = new[0]
            if found:
                commit.hash = found["hash"]
                commit.subject = commit.subject or found.groupdict().get("subject") or None
                self._add(commit)
                self.quiet.remove(quiet)

    def _add(self, commit: Commit) -> None:
        self.named.append(commit)
        self._hashes.add((commit.hash or "")[:7])


def is_same_hash(one: str, other: str) -> bool:
    """Whether two hashes, either of which may be abbreviated, name the same commit."""
    return one.startswith(other) or other.startswith(one)


def _announcements(output: str, commands: list[_Git]) -> dict[int, list[re.Match[str]]]:
    """Each `[main 1a2b3c4] Subject`, by the step of the command that printed it."""
    loud = [git for git in commands if git.can_commit and git.options.isdisjoint({"-q", "--quiet"})]
    loud = [git for git in loud if not _MAKERS[git.verb].proof or "--continue" in git.options]
    if not loud:
        return {}
    by_step: dict[int, list[re.Match[str]]] = {}
    unclaimed = []
    for found in _ANNOUNCED.finditer(output):
        writers = [git for git in loud if _has_subject(found, git.subject)]
        if writers:
            writer = next((git for git in writers if git.step not in by_step), writers[-1])
            by_step.setdefault(writer.step, []).append(found)
        else:
            unclaimed.append(found)
    # The rest belong to commands whose message is not known, or was rewritten by a hook.
    failed = _FAILED.search(output)
    others = [git for git in loud if git.step not in by_step and not (failed and git.subject)]
    if others:
        for position, found in enumerate(unclaimed):
            by_step.setdefault(others[min(position, len(others) - 1)].step, []).append(found)
    return by_step


def _has_subject(found: re.Match[str], subject: str | None) -> bool:
    return subject is not None and found.groupdict().get("subject", "").strip() == subject


def _commit(call: RecordedCall, git: _Git) -> Commit:
    kind = "amend" if "--amend" in git.options else git.verb
    subject = git.subject
    if git.options & {"-F=-", "--file=-"} and len(fed := _FED.findall(call.command or "")) == 1:
        subject = fed[0].strip()
    return Commit(call.n, kind, None, subject, call.event.branch, git.action.folder)


def _as_announced(commit: Commit, found: re.Match[str]) -> Commit:
    branch = None if " " in found["branch"] else found["branch"]  # `detached HEAD`, in any language
    return Commit(commit.n, commit.kind, found["hash"], found["subject"], branch, commit.folder)
