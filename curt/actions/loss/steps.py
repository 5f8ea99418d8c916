"""The steps of a call that destroy, move or save work, in the order in which they would run."""

from msgspec import Struct

from curt.actions.action import Command


class Step(Struct):
    position: int  # of the action that it is a part of
    path: str  # a file or a glob. For git, the folder that it runs in
    is_in_task: bool = False  # a task of the project does it
    script: str = ""  # the file in which it is written, if the call does not spell it out


class Delete(Step, kw_only=True):
    is_glob: bool = False
    follows_link: bool = False  # the path was written with a final slash
    finder: Command | None = None  # the `find` that picks among what the glob matches
    finder_folder: str = ""
    is_exact: bool = True  # False if some other filter picks among them
    mirrored: str | None = None  # a folder whose files are spared, as by `rsync --delete`
    excluded: tuple[str, ...] = ()  # patterns that are spared too
    instead_of: str | None = None  # it happens only if a `cd` to this folder fails


class Write(Step, kw_only=True):
    replaces: bool = False  # all that the file held is lost
    is_rewrite: bool = False  # a file tool gives the whole new text
    is_in_background: bool = False


class Transfer(Step, kw_only=True):
    """A copy or a move to `path`."""

    source: str
    is_glob: bool = False  # then `path` is a folder
    may_be_into: bool = False  # if `path` is a folder, the source goes inside it
    moves: bool = False
    replaces: bool = False
    excluded: tuple[str, ...] = ()


class Pack(Step):
    """Put a file or folder in an archive."""


class GitStep(Step, kw_only=True):
    pathspecs: tuple[str, ...] = ()  # none stands for the whole checkout


class Discard(GitStep, kw_only=True):
    """Put tracked files back as git has them."""

    staged_too: bool = True
    may_be_branch: bool = False  # as the one word after `git checkout` may
    reset_to: str | None = None  # the commit that the branch is moved to


class Clean(GitStep, kw_only=True):
    untracked: bool = True
    ignored: bool = False
    folders: bool = False
    repositories: bool = False
    excluded: tuple[str, ...] = ()


class Add(GitStep, kw_only=True):
    untracked: bool = True


class Commit(GitStep, kw_only=True):
    takes_edits: bool = False  # as with `-a`


class Stash(GitStep, kw_only=True):
    """Put changes aside, in a stash or a patch."""

    untracked: bool = False
    ignored: bool = False


class Unstash(GitStep):
    """Bring the newest stash back."""


class Uncommit(GitStep):
    """Turn commits back into changes, as `git reset HEAD~1` does."""


class DropStash(GitStep, kw_only=True):
    name: str | None = None  # None for all of them


class Switch(GitStep, kw_only=True):
    """Check out a branch, or only give the current commit another name."""

    branch: str | None = None  # None for a new name


class DropBranches(GitStep, kw_only=True):
    names: tuple[str, ...]


class Harmless(Step):
    """It looks as if it destroys, but refuses to take anything that git does not hold."""


def destroys(step: Step) -> bool:
    if isinstance(step, Write | Transfer):
        return step.replaces
    return isinstance(step, Delete | Discard | Clean | DropStash | DropBranches | Harmless)
