"""The tags that a `.pr` file's maps give to a call's actions, and those they might have given."""

from collections.abc import Iterator, Sequence

from curt.actions import globs
from curt.actions.action import FILE_NAMES, Action, Command
from curt.actions.request import Request
from curt.policy.engine import SOME_OTHER_FILE, Tags
from curt.policy.file import UNRECORDED, Cause, Uncertainty, uncertainty_about
from curt.policy.pr.syntax import FieldMap, Map, PathMap, RunMap, canonical, fits
from curt.redaction.secrets import is_redacted
from curt.support import regexes

Maybe = tuple[int, tuple[str, ...], Uncertainty]  # an action's position, and tags it may also have


class Tagger:
    def __init__(self, maps: Sequence[Map]) -> None:
        self._field_maps = [each for each in maps if isinstance(each, FieldMap)]
        self._run_maps = [each for each in maps if isinstance(each, RunMap)]
        self._path_maps = [each for each in maps if isinstance(each, PathMap)]
        self._by_tool: dict[str, list[FieldMap]] = {}
        self._by_program: dict[str, list[RunMap]] = {}

    def tags(self, request: Request) -> Tags:
        tags = [[*action.names, *self._mapped(action, request)] for action in request.actions]
        for each in self._for_tool(request.tool):
            value = request.field(each.field)
            if value is not None and regexes.search(each.regex, value):
                tags[0].append(each.given)
        return tags

    def guesses(self, request: Request) -> Iterator[Maybe]:
        for each in self._for_tool(request.tool):
            if why := uncertainty_about(request, each.field):
                yield 0, (each.given,), why
        for position, action in enumerate(request.actions):
            if action.command:
                yield from self._guess_command(position, action.command)
            elif action.kind != "call":
                yield from self._guess_unknown(position, action, request)

    def _mapped(self, action: Action, request: Request) -> list[str]:
        if command := action.command:
            return [
                m.given for m in self._for_program(command.program) if m.pattern.matches(command)
            ]
        paths = {action.path, action.real} if action.kind == "file" else set()
        return [
            each.given
            for each in self._path_maps
            for path in filter(None, paths)
            if each.op in action.names
            and any(globs.matches(glob, path, request.site) for glob in each.globs)
            and not any(globs.matches(glob, path, request.site) for glob in each.exceptions)
        ]

    def _guess_command(self, position: int, command: Command) -> Iterator[Maybe]:
        maps = self._for_program(command.program)
        if not maps:
            return
        if word := next((each for each in command.operands if each.computed), None):
            cause = Cause.COMPUTED
        elif word := next((each for each in command.operands if is_redacted(each.text)), None):
            cause = Cause.REDACTED
        else:
            return
        why = Uncertainty(cause, f"`{_brief(word.text)}` is {cause.value}")
        yield from ((position, (m.given,), why) for m in maps if m.pattern.matches(command, True))

    def _guess_unknown(self, position: int, action: Action, request: Request) -> Iterator[Maybe]:
        is_command = action.kind == "command"
        cause = Cause.OPAQUE if is_command else Cause.COMPUTED
        why = Uncertainty(cause, f"`{_brief(action.text)}` is {cause.value}")
        if request.input is None:
            why = UNRECORDED
        if is_command:
            yield from ((position, (each.given,), why) for each in self._run_maps)
            yield from ((position, names, why) for names in FILE_NAMES.values())
        if action.path is None:
            yield position, (SOME_OTHER_FILE,), why
        for each in self._path_maps if action.path is None or action.is_glob else ():
            if (is_command or each.op in action.names) and (
                action.path is None or any(globs.may_overlap(g, action.path) for g in each.globs)
            ):
                yield position, (*FILE_NAMES[each.op], each.given), why

    def _for_tool(self, tool: str) -> list[FieldMap]:
        if tool not in self._by_tool:
            own = (m for m in self._field_maps if fits(canonical(m.tool.text), canonical(tool)))
            self._by_tool[tool] = list(own)
        return self._by_tool[tool]

    def _for_program(self, program: str) -> list[RunMap]:
        if program not in self._by_program:
            self._by_program[program] = [
                m for m in self._run_maps if m.pattern.program.fits(program)
            ]
        return self._by_program[program]


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 60 else f"{line[:59]}…"
