"""The tags that an action might have had, where a part of it is computed, opaque or redacted."""

from collections.abc import Iterator

from curt.actions import globs
from curt.actions.action import FILE_NAMES, Action, Command
from curt.actions.request import Request
from curt.policy.engine import SOME_OTHER_FILE, Tags
from curt.policy.file import UNRECORDED, Cause, Guess, Uncertainty, uncertainty_about
from curt.policy.pr.tagging import Tagger
from curt.redaction.secrets import is_redacted

Possible = Iterator[tuple[tuple[str, ...], Uncertainty]]  # tags that one action may also have


def guesses(tagger: Tagger, request: Request, tags: Tags) -> Iterator[Guess]:
    """One guess for each tag, which gives it to every action that could have it."""
    found: dict[str, Guess] = {}
    for position, action in enumerate(request.actions):
        for extra, uncertainty in _possible(tagger, action, request):
            tag = extra[-1]
            if tag in tags[position]:
                continue
            if tag not in found:
                found[tag] = Guess(tag, [list(given) for given in tags], uncertainty)
            given = found[tag].tags[position]
            given += [added for added in extra if added not in given]
    return (
        positions._replace(tags=tagger.tags(request, positions.tags))
        for positions in found.values()
    )


def _possible(tagger: Tagger, action: Action, request: Request) -> Possible:
    if action.kind == "call":
        for mapping in tagger.for_tool(request.tool):
            if why := uncertainty_about(request, mapping.field):
                yield (mapping.given,), why
    elif action.command:
        yield from _for_command(tagger, action.command)
    elif action.kind == "command":
        why = _because(action.text, Cause.OPAQUE, request)
        yield from (((mapping.given,), why) for mapping in tagger.run_maps)
        yield from ((names, why) for names in (*FILE_NAMES.values(), (SOME_OTHER_FILE,)))
        yield from (((*FILE_NAMES[mapping.op], mapping.given), why) for mapping in tagger.path_maps)
        if "host" not in tagger.hidden:
            yield ("host",), why
            yield from ((("host", mapping.given), why) for mapping in tagger.host_maps)
    elif action.kind == "host":
        if action.destination is None:
            cause = Cause.REDACTED if is_redacted(action.text) else Cause.COMPUTED
            why = _because(action.text, cause, request)
            yield from (((mapping.given,), why) for mapping in tagger.host_maps)
    elif action.path is None or action.is_glob:
        yield from _for_file(tagger, action, request)


def _for_command(tagger: Tagger, command: Command) -> Possible:
    patterns = tagger.for_program(command.program)
    if not patterns:
        return
    if word := next((operand for operand in command.operands if operand.computed), None):
        why = Uncertainty(Cause.COMPUTED, f"`{_brief(word.text)}` is computed")
    elif word := next((operand for operand in command.operands if is_redacted(operand.text)), None):
        why = Uncertainty(Cause.REDACTED, f"`{_brief(word.text)}` is redacted")
    else:
        return
    for mapping, pattern in patterns:
        could_fit = pattern.matches(command, generously=True)
        if could_fit and not mapping.conditions and not mapping.excepts(command):
            yield (mapping.given,), why


def _for_file(tagger: Tagger, action: Action, request: Request) -> Possible:
    why = _because(action.text, Cause.COMPUTED, request)
    if action.path is None and action.names:
        yield (SOME_OTHER_FILE,), why
    shape = action.path or action.outline
    for mapping in tagger.path_maps:
        if mapping.concerns(action.names, action.remote_op) and (
            shape is None
            or any(
                globs.may_overlap(glob, shape, action.is_glob, request.site)
                for glob in mapping.globs
            )
        ):
            yield (mapping.given,), why


def _because(text: str, cause: Cause, request: Request) -> Uncertainty:
    if request.input is None:
        return UNRECORDED
    return Uncertainty(cause, f"`{_brief(text)}` is {cause.value}")


def _brief(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 60 else f"{line[:59]}…"
