"""A call's actions, as steps that can be held against the disk."""

import posixpath
from collections.abc import Iterator, Sequence

from curt.actions.action import IF_CD_FAILED, Action, Trait
from curt.actions.loss import steps
from curt.actions.loss.git_steps import git_steps, option_values
from curt.actions.loss.steps import Step

_MOVERS = frozenset({"mv", "gmv", "git mv"})
_COPIERS = frozenset({"cp", "gcp", "install", "rsync"})
_PACKERS = frozenset({"tar", "gtar", "bsdtar", "zip", "7z"})
_KEEPERS = frozenset({"rmdir", "trash", "trash-put", "gio"})  # their deletes destroy nothing
_NOT_WRITING_TEXT = frozenset({"mkdir", "touch", "chmod", "chown", "chgrp"})
_FINDERS = frozenset({"find", "gfind"})
_PASSING_ALL_ON = frozenset({"xargs", "ls", "sort"})
_KEEPS_TARGET = frozenset(
    {"-n", "-i", "-b", "--no-clobber", "--interactive", "--backup", "--update=none"}
    | {"--ignore-existing", "--backup-dir"}
)
_RECURSIVE = frozenset({"-r", "-R", "--recursive"})
_UNREAD_FILTERS = frozenset(
    {"--filter", "-f", "--include", "--exclude-from", "--include-from", "--files-from"}
)


class FileSteps:
    """The steps of a list of actions."""

    def __init__(self, actions: Sequence[Action]) -> None:
        self._actions = actions
        self._files_of: dict[int | None, list[int]] = {}  # by the command that touches them
        self._first_read: dict[str | None, int] = {}
        self._written_out: set[int] = set()  # the commands whose output goes to a file
        for position, action in enumerate(actions):
            if action.op:
                self._files_of.setdefault(action.by, []).append(position)
            if action.op == "read":
                self._first_read.setdefault(action.path, position)
            elif action.op == "write":
                self._written_out |= action.fed_by

    def __iter__(self) -> Iterator[Step]:
        for step in self._steps():
            if source := self._actions[step.position].source:
                step.script, step.is_in_task = source.path, self._is_in_task(step.position)
            yield step

    def _steps(self) -> Iterator[Step]:
        for position, action in enumerate(self._actions):
            if Trait.REMOTE in action.traits:
                continue
            if action.command and action.command.program == "git":
                yield from git_steps(position, action, position in self._written_out)
            elif action.path and action.op == "delete":
                yield from self._deleting(position, action.path)
            elif action.path and action.op == "write":
                yield from self._writing(position, action.path)
            elif action.path and action.op == "read" and self._program(action.by) in _PACKERS:
                yield steps.Pack(position, action.path)

    def _deleting(self, position: int, path: str) -> Iterator[Step]:
        action = self._actions[position]
        program, options = self._program(action.by), self._options(action.by)
        if action.moved_to:
            replaces = self._is_overwritten(action.moved_to, action.by)
            yield steps.Transfer(
                position, action.moved_to, source=path, moves=True, replaces=replaces
            )
        elif program == "git rm":
            if options & {"-f", "--force"}:
                yield steps.Discard(position, posixpath.dirname(path), pathspecs=(path,))
            else:
                yield steps.Harmless(position, path)
        elif program not in _MOVERS | _KEEPERS and "--remove-source-files" not in options:
            yield self._delete(position, path)

    def _delete(self, position: int, path: str) -> steps.Delete:
        action = self._actions[position]
        delete = steps.Delete(position, path, is_glob=action.is_glob)
        delete.follows_link = action.text.endswith("/")
        if action.unproven == IF_CD_FAILED and action.by is not None:
            delete.instead_of = self._actions[action.by].folder
        if self._program(action.by) == "rsync":
            options = self._options(action.by)
            sources = self._files(action.by, "read")
            delete.mirrored = self._actions[sources[0]].path if sources else None
            delete.is_exact = len(sources) == 1 and not options & (_UNREAD_FILTERS | _KEEPS_TARGET)
            if "--delete-excluded" not in options:
                delete.excluded = option_values(options, "--exclude")
        elif action.is_glob:
            for picker in self._pickers(position):
                if picker.command and picker.command.program in _FINDERS and picker.folder:
                    delete.finder, delete.finder_folder = picker.command, picker.folder
                elif picker.command and picker.command.program not in _PASSING_ALL_ON:
                    delete.is_exact = False
            # In a loop over a glob, a condition may pick the files.
            if action.unproven.startswith("it was part of an `if`"):
                delete.is_exact = False
        return delete

    def _pickers(self, position: int) -> Iterator[Action]:
        """The commands that may have listed or filtered the files which an action deletes."""
        deleter = self._actions[position].by
        if deleter is None:
            return
        runner = self._actions[deleter].by
        for at in (deleter, runner):
            if at is not None and self._program(at) in _FINDERS | {"fd", "fdfind"}:
                yield self._actions[at]
        yield from (self._actions[at] for at in sorted(self._actions[deleter].fed_by))

    def _writing(self, position: int, path: str) -> Iterator[Step]:
        action = self._actions[position]
        program = self._program(action.by)
        is_operand = action.by is not None and action.by < position  # and not a redirection
        if (
            is_operand
            and program in _MOVERS | _COPIERS
            and (pair := self._transfer(position, path))
        ):
            yield pair
        elif not action.is_glob and not (is_operand and program in _NOT_WRITING_TEXT):
            if any(self._actions[at].moved_to == path for at in self._files(action.by, "delete")):
                return
            yield steps.Write(
                position,
                path,
                replaces=Trait.OVERWRITE in action.traits and not self._is_edit(position),
                is_rewrite=action.by is None and self._actions[0].path == path,
                is_in_background="background" in action.unproven,
            )

    def _transfer(self, position: int, path: str) -> steps.Transfer | None:
        """The copy or move that makes this write, if its source is known."""
        action = self._actions[position]
        assert action.by is not None
        program, options = self._program(action.by), self._options(action.by)
        moves = program in _MOVERS
        sources = self._files(action.by, "delete" if moves else "read")
        writes = [at for at in self._files(action.by, "write") if at > action.by]
        if len(sources) != len(writes):
            return None
        source = self._actions[sources[writes.index(position)]]
        command = self._actions[action.by].command
        if not source.path or not command or (action.is_glob and not source.is_glob):
            return None
        is_last_word = action.text == command.operands[-1].text
        is_contents = source.text.endswith("/.") or bool(options & {"-T", "--no-target-directory"})
        is_merge = program == "rsync" or source.is_glob or bool(options & _RECURSIVE)
        replaces = Trait.OVERWRITE in action.traits or is_merge
        is_careful = program == "git mv" and not options & {"-f", "--force"}
        is_kept = is_careful or options & _KEEPS_TARGET or self._is_edit(position)
        return steps.Transfer(
            position,
            posixpath.dirname(path) if source.is_glob else path,
            source=source.path,
            is_glob=source.is_glob,
            may_be_into=is_last_word and not is_contents,
            moves=moves or "--remove-source-files" in options,
            replaces=replaces and not is_kept,
            excluded=option_values(options, "--exclude"),
        )

    def _is_edit(self, position: int) -> bool:
        """Whether the new text is made from the old, as in `jq . a > b && mv b a`.

        In `sort a > a` it is not, since the file is emptied before it is read.
        """
        action = self._actions[position]
        if self._first_read.get(action.path, position) >= position:
            return False
        related = [*action.fed_by, *self._files(action.by, "read")]
        if action.source:  # a script's data is not traced
            related.append(self._first_read[action.path])
        reads = (self._actions[at] for at in related if at < position)
        is_redirection = action.by is not None and action.by > position
        return any(
            read.op == "read"
            and read.path == action.path
            and not (is_redirection and self._is_piped(read))
            for read in reads
        )

    def _is_piped(self, read: Action) -> bool:
        return "piped" in read.unproven

    def _is_overwritten(self, path: str, by: int | None) -> bool:
        writes = (self._actions[at] for at in self._files(by, "write"))
        return any(write.path == path and Trait.OVERWRITE in write.traits for write in writes)

    def _is_in_task(self, position: int | None) -> bool:
        while position is not None:
            action = self._actions[position]
            if action.source and action.source.task:
                return True
            position = action.by
        return False

    def _files(self, command: int | None, op: str) -> list[int]:
        return [at for at in self._files_of.get(command, ()) if self._actions[at].op == op]

    def _program(self, position: int | None) -> str:
        command = None if position is None else self._actions[position].command
        if command and command.program == "git" and command.operands:
            return f"git {command.operands[0].text}"
        return command.program if command else ""

    def _options(self, position: int | None) -> set[str]:
        command = None if position is None else self._actions[position].command
        return command.options if command else set()
