"""Judges a call of any tool, taking the steps in the order in which the client takes them."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from curt.actions.request import Request
from curt.model.site import Site
from curt.permissions.claude import names
from curt.permissions.claude.paths import Paths, folder_of
from curt.permissions.claude.rulings import Ground, Ruling, brief, by_entry
from curt.permissions.claude.settings import ANSWERS, Answer, ListEntry, Permissions, current_name
from curt.permissions.claude.shell import Shell
from curt.support.codec import Json

_READERS = {
    "Read": "file_path",
    "NotebookRead": "notebook_path",
    "LSP": "filePath",
    **dict.fromkeys(("Grep", "Glob", "LS"), "path"),
}
_WRITERS = {
    "NotebookEdit": "notebook_path",
    **dict.fromkeys(("Edit", "MultiEdit", "Write"), "file_path"),
}
_SHELLS = ("Bash", "Monitor")
# The field that an entry's specifier is compared with.
_NAMED_BY = {"Agent": "subagent_type", "Skill": "skill", "WebFetch": "url"}
_NEVER_ASK = names("""
    Agent Skill TodoWrite TodoRead TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop
    ToolSearch EnterPlanMode EnterWorktree ExitWorktree CronCreate CronDelete CronList
    ListAgents ScheduleWakeup SendMessage ReportFindings ListMcpResourcesTool
    ReadMcpResourceTool
""")
_ALWAYS_ASK = ("AskUserQuestion", "ExitPlanMode")
_ASK_WITHOUT_A_RULE = ("WebFetch", "WebSearch")


def rulings_on(permissions: Permissions, request: Request) -> list[Ruling]:
    """The client's ruling on each part of a call. `rulings.deciding` picks the verdict."""
    tool, input = current_name(request.tool), request.input or {}
    if entry := _entry_for_whole_call(permissions, "deny", tool, input):
        return [by_entry(entry, tool)]
    rulings = list(_tool_rulings(permissions, tool, request))
    if entry := _entry_for_whole_call(permissions, "ask", tool, input):
        rulings.append(by_entry(entry, tool))
    elif entry := permissions.bare("allow", tool):
        lifted = by_entry(entry, request.field(deciding_field(tool) or "") or tool)
        rulings = [lifted if _can_be_lifted(ruling) else ruling for ruling in rulings]
    if any(answer.decision for answer in request.answers.values()):
        rulings = [_left_to_hook(ruling) for ruling in rulings]
    return [_in_mode(permissions.mode, tool, ruling) for ruling in rulings]


def deciding_field(tool: str) -> str | None:
    """The field of a tool's input that its verdict depends on."""
    tool = current_name(tool)
    return "command" if tool in _SHELLS else (_READERS | _WRITERS | _NAMED_BY).get(tool)


def _entry_for_whole_call(
    permissions: Permissions, answer: Answer, tool: str, input: Json
) -> ListEntry | None:
    """The first entry of a list that names the whole tool, or else one of the call's parameters."""
    named = (entry for entry in permissions.specific(answer, tool) if entry.names_parameter(input))
    return permissions.bare(answer, tool) or next(named, None)


def _tool_rulings(permissions: Permissions, tool: str, request: Request) -> tuple[Ruling, ...]:
    value = request.field(deciding_field(tool) or "") or ""
    if tool == "Glob" and (pattern := request.field("pattern") or "").startswith("/"):
        value = folder_of(pattern)
    links = tuple((path, request.real_path(path)) for path in request.links)
    return _cached_rulings(permissions, tool, value, request.site, request.cwd, links)


@lru_cache(maxsize=4096)  # agents repeat their commands, and go back to the same files
def _cached_rulings(
    permissions: Permissions,
    tool: str,
    value: str,
    site: Site,
    cwd: str,
    links: tuple[tuple[str, str], ...],
) -> tuple[Ruling, ...]:
    paths = Paths(permissions, site, dict(links))
    if tool in _SHELLS:
        return tuple(Shell(permissions, paths, cwd).rulings(value))
    if tool in _READERS:
        return (paths.read(site.resolve(value or ".", cwd)),)
    if tool in _WRITERS:
        return tuple(_edit_rulings(permissions, paths, site.resolve(value, cwd)))
    return (_by_name(permissions, tool, _host(value) if tool == "WebFetch" else value),)


def _edit_rulings(permissions: Permissions, paths: Paths, path: str) -> Iterator[Ruling]:
    yield paths.write(path)
    if entry := permissions.bare("deny", "Read") or paths.entry("deny", "Read", path):
        yield by_entry(entry, paths.site.shorten(path))
    if paths.is_link(path):
        yield Ruling("deny", Ground.BUILT_IN, "The client does not write through a link.")


def _by_name(permissions: Permissions, tool: str, name: str) -> Ruling:
    """The ruling for a tool whose entries name a subagent, a skill or a host, or nothing."""
    for answer in ANSWERS:
        for entry in permissions.specific(answer, tool):
            if _is_named(entry, name):
                return by_entry(entry, name)
    if tool in _NEVER_ASK:
        return Ruling("allow", Ground.BUILT_IN, f"{tool} needs no rule.", part=name)
    if tool in _ALWAYS_ASK:
        return Ruling("ask", Ground.PERSON, f"{tool} is a question to the user.", tool)
    subject = brief(f"{tool}(domain:{name})" if name else tool)
    doubt = ""
    if tool not in _ASK_WITHOUT_A_RULE and not tool.startswith("mcp__"):
        doubt = f"the client was never observed with {subject}"
    return Ruling(
        "ask", Ground.UNCOVERED, f"No rule allows `{subject}`.", subject, name, doubt=doubt
    )


def _is_named(entry: ListEntry, name: str) -> bool:
    specifier = entry.specifier or ""
    if entry.tool == "WebFetch":
        return fnmatchcase(name, specifier.removeprefix("domain:").lower())
    if entry.tool == "Skill" and specifier.endswith((":*", " *")):
        return name.startswith(specifier[:-2])
    return name == specifier


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _can_be_lifted(ruling: Ruling) -> bool:
    return ruling.answer == "ask" and (ruling.is_removable or ruling.ground is Ground.SYNTAX)


def _left_to_hook(ruling: Ruling) -> Ruling:
    """The ruling, once a `hook:` has had its say.

    A hook's decision takes the place of an ordinary prompt, whatever the mode.
    """
    if not _can_be_lifted(ruling):
        return ruling
    return Ruling("allow", Ground.HOOK, "A hook decides it.", part=ruling.part)


def _in_mode(mode: str, tool: str, ruling: Ruling) -> Ruling:
    """The ruling after the permission mode has had its effect on a prompt."""
    if ruling.answer != "ask":
        return ruling
    if mode == "dontAsk":
        reason = f"{ruling.reason} dontAsk mode refuses it."
        return ruling._replace(answer="deny", reason=reason)
    if ruling.entry or ruling.ground is Ground.PERSON:
        return ruling
    if mode == "bypassPermissions":
        return Ruling("allow", Ground.MODE, f"{mode} mode allows it.", mode, ruling.part)
    if mode == "auto" or (mode == "plan" and tool in _SHELLS):
        return ruling._replace(doubt=f"in {mode} mode a classifier decides")
    return ruling
