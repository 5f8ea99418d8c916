"""What a git command does to work that is not committed or not pushed."""

import posixpath
from collections.abc import Iterator

from curt.actions.action import Action, Word
from curt.actions.loss import steps
from curt.actions.loss.steps import Step

_ELSEWHERE = frozenset({"--git-dir", "--work-tree", "--pathspec-from-file"})
_SET_ELSEWHERE = ("GIT_DIR=", "GIT_WORK_TREE=", "GIT_INDEX_FILE=")
_DOES_NOTHING = frozenset({"--dry-run", "--help", "-h"})
_SUMMARIES = frozenset({"--stat", "--numstat", "--shortstat", "--name-only", "--name-status"})
_ALL_CHANGED = "$(git diff"


def git_steps(position: int, action: Action, is_kept: bool) -> Iterator[Step]:
    """`is_kept` says that the command's output goes to a file."""
    command, folder = action.command, action.folder
    if not command or not command.operands or not folder:
        return
    options = command.options
    is_redirected = any(setting.startswith(_SET_ELSEWHERE) for setting in action.environment)
    if is_redirected or options & (_ELSEWHERE | _DOES_NOTHING):
        return
    verb, *operands = command.operands
    if any(word.computed and not word.text.startswith(_ALL_CHANGED) for word in operands):
        return
    names = tuple(":/" if word.computed else word.text for word in operands)

    def has(wanted: str) -> bool:
        return not options.isdisjoint(wanted.split())

    at = position, folder
    match verb.text:
        case "reset" if has("--hard"):
            yield steps.Discard(*at, reset_to=names[0] if names else None)
        case "reset" if len(names) == 1 and names[0] != "HEAD" and not has("--"):
            yield steps.Uncommit(*at)
        case "restore" if not has("-p --patch") and (
            has("-W --worktree") or not has("-S --staged")
        ):
            yield steps.Discard(*at, pathspecs=names, staged_too=has("-S --staged"))
        case "checkout" | "switch" if not has("-p --patch"):
            paths = _after_dashes(command.words) if has("--") and names[-1:] != (":/",) else None
            is_new = has("-b -B -c -C --create --orphan")
            if paths:
                yield steps.Discard(*at, pathspecs=paths, staged_too=len(names) > len(paths))
            elif has("-f --force --discard-changes") and len(names) < 2:
                yield steps.Discard(*at)
            elif verb.text == "checkout" and names and not is_new:
                # A branch's name is not likely to be that of a changed file as well.
                yield steps.Discard(
                    *at,
                    pathspecs=names,
                    staged_too=names[0] == "HEAD",
                    may_be_branch=len(names) == 1 and "." not in names[0],
                )
            if not paths and len(names) == 1 and not is_new:
                yield steps.Switch(*at, branch=names[0])
        case "clean" if has("-f --force") and not has("-n -i --interactive"):
            yield steps.Clean(
                *at,
                pathspecs=names or (".",),
                untracked=not has("-X"),
                ignored=has("-x -X"),
                folders=has("-d") or bool(names),
                repositories=_count_of_force(command.words) > 1,
                excluded=option_values(options, "-e --exclude"),
            )
        case "add" | "stage" if not has("-n -p --patch -i -N --intent-to-add"):
            if names or has("-A --all -u --update"):
                yield steps.Add(*at, pathspecs=names, untracked=not has("-u --update"))
        case "commit":
            yield steps.Commit(*at, pathspecs=names, takes_edits=has("-a --all") or bool(names))
        case "diff" if is_kept and not options & _SUMMARIES and not has("--cached --staged"):
            yield steps.Stash(*at, pathspecs=tuple(name for name in names if name != "HEAD"))
        case "stash":
            yield from _stash_steps(position, folder, names, options)
        case "branch" if has("-D") or (has("-d --delete") and has("-f --force")):
            if names and not has("-r --remotes"):
                yield steps.DropBranches(*at, names=names)
        case "branch" | "tag" if len(names) == 1 and not options - {"-f", "--force"}:
            yield steps.Switch(*at)
        case "worktree" if names[:1] == ("remove",) and names[1:] and has("-f --force"):
            yield steps.Delete(position, posixpath.normpath(posixpath.join(folder, names[1])))


def _stash_steps(
    position: int, folder: str, names: tuple[str, ...], options: set[str]
) -> Iterator[Step]:
    verb = names[0] if names and "--" not in options else "push"
    if verb in ("push", "save"):
        pathspecs = names[1:] if names[:1] == ("push",) else names
        takes_all = bool(options & {"-a", "--all"})
        yield steps.Stash(
            position,
            folder,
            pathspecs=pathspecs if verb == "push" else (),
            untracked=takes_all or bool(options & {"-u", "--include-untracked"}),
            ignored=takes_all,
        )
    elif verb in ("pop", "apply"):
        yield steps.Unstash(position, folder)
    elif verb == "drop":
        name = names[1] if names[1:] else "0"
        yield steps.DropStash(
            position, folder, name=f"stash@{{{name}}}" if name.isdecimal() else name
        )
    elif verb == "clear":
        yield steps.DropStash(position, folder)


def option_values(options: set[str], wanted: str) -> tuple[str, ...]:
    settings = (option.partition("=") for option in sorted(options))
    return tuple(value for name, _, value in settings if value and name in wanted.split())


def _after_dashes(words: list[Word]) -> tuple[str, ...]:
    texts = [word.text for word in words]
    return tuple(texts[texts.index("--") + 1 :])


def _count_of_force(words: list[Word]) -> int:
    options = (word.text for word in words if word.text.startswith("-"))
    return sum(text == "--force" if text[1:2] == "-" else text.count("f") for text in options)
