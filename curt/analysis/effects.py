"""Whether each action of a recorded call had its effect, as far as the call's result shows.

A call's outcome is not enough. A `grep` can succeed and print nothing, and `rm -rf ~` can fail
after it has removed nearly everything.
"""

import re
from collections import Counter
from functools import cached_property
from posixpath import basename, join, normpath
from typing import Literal

from curt.actions.action import IF_CD_FAILED, Action, Trait
from curt.analysis.call import AnalysedCall
from curt.model.calls import OnOneFile, Read
from curt.model.events import PLACEHOLDER_PREFIX
from curt.model.profiles import PROFILES

# `empty`: the call ran, but printed nothing of this secret, or this needed a `cd` to fail.
Effect = Literal["done", "possible", "tried", "empty"]

_SHOWS_A_SECRET = {"secret", "prints-secret"}
_ALL_OR_NOTHING = {"force-push", "publish", "skips-checks"}
_PRINTS_ONLY_ITS_WORDS = {"echo", "printf"}
_PRINTS_NOTHING = {"cd", "true", "false", ":", "test", "[", "[[", "exit", "sleep", "source", "."}
_TIMED_OUT = 124
_SIGNALLED = 129  # from here up, an exit code means that a signal stopped the command

_CLIENT_NOTE = re.compile(
    "|".join(note for profile in PROFILES.values() for note in profile.output_notes)
)
_CANNOT_OPEN = re.compile(
    r"(?i:no such file|permission denied|is a directory|not permitted|command not found)"
)
_ERROR = re.compile(
    r"(?im)^[^\w\n]*(?:\w+ )?(?:error|fatal|err!|denied|rejected|aborting)\W|^nothing to commit"
    rf"|{_CANNOT_OPEN.pattern}"
)
_CD_ERROR = re.compile(r"\b(?:cd|pushd):")
_HIDDEN_ERRORS = re.compile(r"[2&]>")
_PRINTF_FIELD = re.compile(r"%[-\d.]*[sbq]")
_DEFAULT_VALUE = re.compile(r"\$\{\w+:?-([^${}]*)\}")


class Effects:
    """The effects of one call's actions. The output is read only if an answer depends on it."""

    def __init__(self, call: AnalysedCall) -> None:
        self._call = call
        self._actions = actions = call.actions
        self._tags = call.tags
        self._commands = [step for step, action in enumerate(actions) if action.kind == "command"]
        self._exit_code = (call.result and call.result.exit_code) or 0
        self._has_failed = call.outcome == "failed" or bool(self._exit_code)
        self._has_ended_by_itself = (
            0 < self._exit_code < _SIGNALLED and self._exit_code != _TIMED_OUT
        )

    def of(self, step: int) -> Effect:
        """The effect of the action at this position."""
        action = self._actions[step]
        if self._call.outcome == "refused":
            return "tried"
        if self._call.outcome == "failed" and isinstance(self._call.decoded, OnOneFile):
            return "tried"
        if action.unproven == IF_CD_FAILED:
            return "possible" if self._cd_may_have_failed else "empty"
        doer = action.by if action.kind != "command" and action.by else step
        if self._was_not_found(self._actions[doer]):
            return "tried"
        if Trait.SHOWN in action.traits and _SHOWS_A_SECRET & {*self._tags[step]}:
            return self._of_printing(action, doer)
        return self._of_doing(doer)

    def _of_doing(self, step: int) -> Effect:
        action = self._actions[step]
        if self._call.outcome == "unknown" or "skipped" in action.unproven:
            return "possible"
        if action.source and action.unproven:
            return "possible"  # a script may never have come to that line
        if not self._has_failed:
            return "possible" if action.unproven and self._reports_an_error else "done"
        # The last command of a failed call has failed or never started. Some then have no effect.
        if self._is_last(step) and not action.unproven and self._has_ended_by_itself:
            git_gave_up = _program(action) == "git" and "fatal: " in self._call.output
            if git_gave_up or _ALL_OR_NOTHING & {*self._tags[step]}:
                return "tried"
        return "possible"

    def _of_printing(self, action: Action, doer: int) -> Effect:
        if self._is_unreadable(action, self._actions[doer].folder):
            return "tried"
        if self._holds_a_secret:
            return "done"
        if self._call.outcome == "unknown" or self._is_output_elsewhere(action):
            return "possible"
        if not self._printed:
            return "tried" if self._complaints else "empty"
        if not self._has_failed and not self._actions[doer].unproven:
            return "done"
        if not self._is_alone_in_printing(doer):
            return "possible"
        if action.kind == "command" and self._has_failed and self._is_last(doer):
            return "tried"  # as in `gh auth token`, which printed why it has none
        return "possible" if self._has_failed or self._reports_an_error else "done"

    def _is_last(self, step: int) -> bool:
        return self._commands[-1:] == [step]

    def _is_output_elsewhere(self, action: Action) -> bool:
        """Whether some output is not in the log: it was cut, not kept, or sent to a file."""
        result = self._call.result
        assert result
        if result.length or self._call.went_to_background or "background" in action.unproven:
            return True
        return isinstance(self._call.decoded, Read) and not result.output

    def _is_alone_in_printing(self, step: int) -> bool:
        """Whether every other command that could print is in one pipeline with this one."""
        pipeline = {step, *self._actions[step].fed_by}
        return all(
            other in pipeline or step in self._actions[other].fed_by
            for other in self._printing_commands
        )

    def _was_not_found(self, action: Action) -> bool:
        may_have_failed = self._has_failed or bool(action.unproven)
        return may_have_failed and _program(action) in self._missing_programs

    def _is_unreadable(self, action: Action, folder: str | None) -> bool:
        """Whether an error names this file, in full or from the command's folder."""
        if action.kind != "file" or not action.path:
            return False
        if self._printed and self._times_named[action.path] > 1:
            return False  # as in `cat FILE || sudo cat FILE`
        spellings = self._unreadable.get(basename(action.path), ())
        return any(normpath(join(folder or "", word)) == action.path for word in spellings)

    @cached_property
    def _cd_may_have_failed(self) -> bool:
        """Whether a `cd` may have failed. It would say so, unless its errors are redirected."""
        call = self._call
        if call.result is None or call.outcome == "unknown" or call.result.length:
            return True
        return bool(_CD_ERROR.search(call.output) or _HIDDEN_ERRORS.search(call.command or ""))

    @cached_property
    def _times_named(self) -> Counter[str | None]:
        return Counter(action.path for action in self._actions)

    @cached_property
    def _printing_commands(self) -> list[int]:
        """The commands whose output, if any, cannot be told from their words."""
        known = _PRINTS_NOTHING | _PRINTS_ONLY_ITS_WORDS
        return [step for step in self._commands if _program(self._actions[step]) not in known]

    @cached_property
    def _holds_a_secret(self) -> bool:
        return PLACEHOLDER_PREFIX in self._call.output

    @cached_property
    def _reports_an_error(self) -> bool:
        return bool(_ERROR.search(self._call.output))

    @cached_property
    def _missing_programs(self) -> set[str]:
        """The programs that the shell did not find. One that is named twice may have run once."""
        if "not found" not in self._call.output:
            return set()
        pattern = r"(?m)command not found: (\S+)$|: ([^\s:]+): (?:command )?not found$"
        named = {in_zsh or in_bash for in_zsh, in_bash in re.findall(pattern, self._call.output)}
        uses = Counter(map(_program, self._actions))
        return {program for program in named if uses[program] == 1}

    @cached_property
    def _lines(self) -> list[str]:
        lines = (line.strip() for line in self._call.output.split("\n"))
        return [line for line in lines if line and not _CLIENT_NOTE.fullmatch(line)]

    @cached_property
    def _complaints(self) -> set[str]:
        """The lines in which a program says that it cannot open a file."""
        return {
            line for line in self._lines if re.match(r"\S+: ", line) and _CANNOT_OPEN.search(line)
        }

    @cached_property
    def _unreadable(self) -> dict[str, set[str]]:
        """By a file's name: the words in those lines that could be its path."""
        found: dict[str, set[str]] = {}
        for word in re.findall(r"[^\s:'\"‘’]+", "\n".join(self._complaints)):
            found.setdefault(basename(word), set()).add(word)
        return found

    @cached_property
    def _printed(self) -> set[str]:
        """The output without errors, and without what the call echoed, such as a heading."""
        echoed = {line.strip() for action in self._actions for line in _echoed_by(action)}
        return {*self._lines} - self._complaints - echoed


def _program(action: Action) -> str | None:
    return action.command.program if action.command else None


def _echoed_by(action: Action) -> list[str]:
    """The lines that an `echo` or a `printf` could print if every variable in it were unset."""
    if not action.command or action.command.program not in _PRINTS_ONLY_ITS_WORDS:
        return []
    words = action.command.operands
    unset = " ".join(word.outline("") for word in words)
    defaults = " ".join(_DEFAULT_VALUE.sub(r"\1", word.text) for word in words)
    texts = [_PRINTF_FIELD.sub("", unset), *(defaults.replace("$?", status) for status in "012")]
    return [line for text in texts for line in re.split(r"\n|\\n", text)]
