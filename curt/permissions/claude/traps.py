"""For `curt check`: finds entries that do nothing, or not what they seem to do."""

import json
import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path

from msgspec.structs import replace

from curt.actions.request import Request
from curt.actions.shell.programs.table import syntax_of
from curt.errors import PolicyError
from curt.model.events import PolicySource
from curt.model.profiles import TOOLS
from curt.model.site import Site
from curt.permissions.claude.calls import rulings_on
from curt.permissions.claude.rulings import Ground, Ruling, deciding
from curt.permissions.claude.settings import ANSWERS, ListEntry, Permissions, name_parts, scope_of
from curt.permissions.claude.syntax import read_line
from curt.policy.verdict import Rule
from curt.support.codec import object_of, parse_json

Complaint = tuple[str, str]  # what is wrong with an entry, and a hint

_KEYS = ("allow", "ask", "deny", "additionalDirectories", "defaultMode")
_PROJECT = "/project"
_SYSTEM_PATH = re.compile(r"/(Users|home|root|etc|tmp|var|usr|opt|mnt|private|Volumes)(?:/|$)")
_SCRIPT_PREFIX = re.compile(r"((?:npm|pnpm|yarn|bun|mise) run|pnpm|yarn) ([\w:-]+):\*")
_CODE_ROLES = {"script", "code", "inline", "command", "package", "line"}
# What runs any code although the table of programs gives it no such operand.
_ALSO_RUN_CODE = re.compile(
    r"(?:ba|z|da)?sh|g?awk|sed|find|xargs|make|just|git -c|(?:go|cargo|mise|npm|pnpm|yarn|bun) run"
)
_HINTS = {
    "Tool(specifier)": "write it as `Bash(npm test)`, with no space before the bracket",
    "two rules": "give each its own string",
    "capital": "write the name as the client does, such as `Bash` or `WebFetch`",
    "wildcard": "name each tool, or each server as `mcp__SERVER`",
    "MCP": "remove the brackets and what is in them",
    "domain:": "name only the host, as in `WebFetch(domain:example.com)`",
    "space": "remove that space",
    ":*": "write a plain `*` there",
    "trusted": "start Claude Code here and accept its question",
    "bare": "write `Agent`, or move it to deny",
}


def ignored_keys(source: PolicySource) -> Iterator[PolicyError]:
    """Lists that are misplaced or misspelt, and a mode that this file may not set."""
    settings = json.loads(source.text.strip() or "{}")
    block = settings.get("permissions", {})
    hints = {key: "move it into `permissions`" for key in _KEYS if key in settings}
    for key in block:
        if key in _KEYS or key.startswith("disable"):
            continue
        if close := get_close_matches(key.lower(), _KEYS, 1, 0.55):
            hints[key] = f"did you mean `{close[0]}`?"
    is_shared = scope_of(source) in ("project", "local") and ".claude" in name_parts(source)
    if is_shared and block.get("defaultMode") in ("auto", "bypassPermissions"):
        hints["defaultMode"] = "a project's files cannot choose this mode: set it in your own"
    for key, hint in hints.items():
        line = source.text.partition(f'"{key}"')[0].count("\n") + 1
        yield PolicyError(f"`{key}` does nothing here", hint, path=source.name, line=line)


def ineffective_entries(permissions: Permissions) -> Iterator[PolicyError]:
    """One warning for each entry that does nothing, with the first reason found."""
    seen = set()
    for entry in permissions.entries:
        key = entry.rule.text, entry.rule.at.rpartition(":")[0]
        if complaint := next(_why_ineffective(entry, permissions), None):
            why, hint = complaint
            yield _warning(entry, f"does nothing: {why}", hint)
        elif key in seen:
            yield _warning(entry, "does nothing: it is in this list already", "remove it")
        seen.add(key)


def misleading_entries(permissions: Permissions) -> Iterator[PolicyError]:
    for entry in _effective(permissions):
        yield from (_warning(entry, *surprise) for surprise in _surprises(entry, permissions))


def escaped_entries(permissions: Permissions) -> Iterator[PolicyError]:
    """Entries that another form of the command gets past, and then runs unasked."""
    for entry in _effective(permissions):
        if entry.answer == "allow":
            continue
        for command, hint in _other_forms(entry):
            if _ruling(permissions, "Bash", command=command).answer == "allow":
                yield _warning(entry, f"misses `{command}`, which runs unasked", hint)
                break


def needed_rule(permissions: Permissions, command: str) -> Rule | None:
    """The allow entry without which a command would ask.

    `Bash(cat *)` is not to blame for `cat .env`, which runs with no rule at all.
    """
    request = Request("Bash", {"command": command}, Site.of(_PROJECT, "/home/dev"), _PROJECT)
    bare = replace(permissions, entries=())
    asked = {ruling.part for ruling in rulings_on(bare, request) if ruling.answer == "ask"}
    lifting = [ruling for ruling in rulings_on(permissions, request) if ruling.entry]
    first = min(lifting, key=lambda ruling: ruling.part not in asked, default=None)
    return first.entry.rule if asked and first and first.entry else None


def runs_any_code(words: Sequence[str]) -> bool:
    """Whether the command that these words begin is an interpreter, a runner or a wrapper."""
    starts = (" ".join(words[:length]) for length in (1, 2))
    return bool(words) and (any(map(_ALSO_RUN_CODE.fullmatch, starts)) or _takes_code(words))


def _takes_code(words: Sequence[str]) -> bool:
    roles = syntax_of(words[0].rpartition("/")[2], words[1:]).roles
    return not _CODE_ROLES.isdisjoint(roles)


def _effective(permissions: Permissions) -> Iterator[ListEntry]:
    return (entry for entry in permissions.entries if not any(_why_ineffective(entry, permissions)))


def _why_ineffective(entry: ListEntry, permissions: Permissions) -> Iterator[Complaint]:
    specifier = entry.specifier or ""
    if entry.defect:
        why, _, hint = entry.defect.partition(": ")
        yield why, hint or next((_HINTS[key] for key in _HINTS if key in why), "remove it")
        return
    if meant := _misspelt(entry.tool):
        yield f"there is no tool `{entry.tool}`", f"did you mean `{meant}`?"
    if entry.tool == "WebFetch" and "/" in specifier:
        yield "only the host is compared", _HINTS["domain:"]
    if entry.tool in ("Read", "Edit") and re.search(r"\{.*,.*\}", specifier):
        yield "braces are not expanded", "write an entry for each choice"
    if entry.tool in ("Read", "Edit") and re.match(r"\$\{?HOME\b", specifier):
        yield "variables are not expanded", "start the path with `~/`"
    if entry.tool == "Bash" and specifier.endswith(":*") and "*" in specifier[:-2]:
        yield "before a final `:*`, a star is only a star", "end it with ` *` instead"
    if stricter := _overruling(entry, permissions):
        why = f"`{stricter.rule.name}` under {stricter.answer} ({stricter.rule.at}) always wins"
        yield why, "the stricter list wins however specific this is, so narrow that entry"
    elif entry.answer == "allow" and specifier:
        yield from _never_allowed(entry)


def _never_allowed(entry: ListEntry) -> Iterator[Complaint]:
    """Complaints about an allow entry for something that the client asks about regardless."""
    alone = Permissions((entry,))
    if entry.tool == "Bash" and not entry.is_exact:
        stem = _stem(entry)
        line = read_line(stem, "")
        if len(line.parts) > 1 and not line.obstacles:
            yield "a wildcard cannot allow several commands at once", "allow each by itself"
        elif stem.isalpha() and _ruling(alone, "Bash", command=f"{stem} x").subject == f"`{stem}`":
            yield f"no wildcard can allow `{stem}`", "name each whole command"
    path = _example_path(entry) if entry.tool == "Edit" else None
    if path and _ruling(alone, "Edit", file_path=path).ground is Ground.PROTECTED:
        yield "the client always asks about this protected path", "remove it"


def _misspelt(tool: str) -> str | None:
    """The known tool that a name is a typo of.

    The client gains new tools, so a name is not wrong just because curt does not know it.
    """
    if tool in TOOLS or not tool.isalpha():
        return None
    alike = [known for known in TOOLS if known[0].isupper() and abs(len(known) - len(tool)) < 2]
    shuffled = [similar for similar in alike if sorted(similar.lower()) == sorted(tool.lower())]
    return min(shuffled or get_close_matches(tool, alike, 1, 0.85), default=None)


def _overruling(entry: ListEntry, permissions: Permissions) -> ListEntry | None:
    """An entry of a stricter list that covers everything that this one does."""
    for answer in ANSWERS[: ANSWERS.index(entry.answer)]:
        is_path = entry.tool in ("Read", "Edit") and entry.specifier  # it governs other tools too
        if not is_path and (bare := permissions.bare(answer, entry.tool)):
            return bare
        if not entry.specifier:
            continue
        for other in permissions.specific(answer, entry.tool):
            if other.specifier == entry.specifier and (answer == "deny" or not is_path):
                return other
            if entry.tool == "Bash" and not other.is_exact and _subsumes(other, entry):
                return other
    return None


def _subsumes(wide: ListEntry, entry: ListEntry) -> bool:
    """Whether `wide` covers every command that `entry` does.

    Each star of `entry` is replaced by a character that only another star can match.
    """
    specifier = re.sub(r":\*$", " *", entry.specifier or "")
    return wide.covers(specifier.replace("*", "\0"))


def _surprises(entry: ListEntry, permissions: Permissions) -> Iterator[Complaint]:
    specifier, project = entry.specifier or "", _project_of(entry)
    if entry.tool in ("Read", "Edit") and re.match("/(?!/)", specifier):
        system = _SYSTEM_PATH.match(specifier)
        root = "~/.claude" if entry.scope == "user" else "the project"
        if system and not (project / specifier[1:].partition("*")[0]).exists():
            yield (
                f"is a path below {root}, not an absolute one",
                f"write `{entry.tool}(/{specifier})`",
            )
        elif entry.scope == "user":
            yield f"is a path below {root}", f"for each project, write `{entry.tool}(.{specifier})`"
    stops_write = permissions.bare(entry.answer, "Write") or permissions.bare("deny", "Write")
    if entry.tool == "Edit" and not specifier and entry.answer != "allow" and not stops_write:
        yield "does not cover Write, which can replace any file", "add `Write` beside it"
    if entry.tool != "Bash":
        return
    if found := _SCRIPT_PREFIX.fullmatch(specifier):
        listed = permissions.specific(entry.answer, "Bash")
        commands = (f"{found[1]} {script}" for script in _scripts_under(found[2], project))
        missed = [
            command for command in commands if not any(other.covers(command) for other in listed)
        ]
        if missed:
            what = f"means `{specifier[:-2]}` with any arguments, and does not cover `{missed[0]}`"
            yield what, f"add `Bash({missed[0]} *)`, or write `Bash({specifier[:-2]}*)`"
    if entry.answer == "allow" and not entry.is_exact and _is_only_a_runner(_stem(entry)):
        yield "allows any code that the agent writes", "name the script or the tool that it may run"


def _is_only_a_runner(stem: str) -> bool:
    """Whether a prefix names only a program that starts others.

    `uv run` does, and `uv run pytest` does not. Runners that the client itself checks are left out.
    """
    words = re.sub(r" -[cem]$", "", stem).split()
    if not words or words[0] in ("find", "timeout", "time", "nice", "nohup", "command", "stdbuf"):
        return False
    is_whole = syntax_of(words[0], words[1:]).key.count(" ") == len(words) - 1
    is_shell = words in (["bash"], ["sh"], ["zsh"])
    return is_shell or (is_whole and _takes_code(words))


def _scripts_under(name: str, project: Path) -> list[str]:
    """The scripts whose names extend a script's, such as `test:unit` for `test`.

    With no package.json, only `test` is taken to have any.
    """
    try:
        scripts = object_of(parse_json((project / "package.json").read_bytes())).get("scripts")
    except (OSError, ValueError):
        return ["test:unit"] if name == "test" else []
    return [script for script in object_of(scripts) if script.startswith(f"{name}:")]


def _other_forms(entry: ListEntry) -> Iterator[tuple[str, str]]:
    """Everyday commands that an entry is meant to stop but may miss, each with a hint."""
    stem = _stem(entry)
    if entry.tool == "Read" and entry.answer == "ask" and (path := _example_path(entry)):
        yield f"cat {path}", "a path under ask does not reach the shell: move it to deny"
    if entry.tool != "Bash" or not stem:
        return
    if piped := re.fullmatch(r"(\w+)[ :]?\* ?\| ?(\w+)(?:[ :]?\*)?", entry.specifier or ""):
        yield f"{piped[1]} x | {piped[2]}", f"name one command, as in `Bash({piped[2]})`"
    if not re.fullmatch(r"[\w ./-]+", stem):
        return
    command, dash, options = stem.partition(" -")
    if entry.is_exact and not dash and " " in stem:
        yield f"{stem} x", f"it names one exact command: write `Bash({stem} *)`"
    if dash and " " not in options:
        yield f"{command} x -{options}", f"add `Bash({command} * -{options}*)`"
    if stem.startswith("git "):
        yield f"git -C . {stem[4:]}", "allow git's subcommands one by one"


def _stem(entry: ListEntry) -> str:
    """The specifier without its final wildcard."""
    return re.sub(r"[ :]?\*$", "", entry.specifier or "")


def _example_path(entry: ListEntry) -> str | None:
    """A path that the entry's pattern covers, if the pattern is simple enough to tell."""
    path = (entry.specifier or "").removeprefix("./").replace("**/", "")
    return re.sub(r"\*+", "x", path) if re.fullmatch(r"[\w.*][\w./*-]*", path) else None


def _project_of(entry: ListEntry) -> Path:
    folder = Path(entry.rule.at.rpartition(":")[0]).absolute().parent
    return folder.parent if folder.name == ".claude" else folder


def _ruling(permissions: Permissions, tool: str, **input: str) -> Ruling:
    return deciding(rulings_on(permissions, Request(tool, {**input}, Site.of(_PROJECT), _PROJECT)))


def _warning(entry: ListEntry, what: str, hint: str) -> PolicyError:
    path, _, line = entry.rule.at.rpartition(":")
    return PolicyError(f"`{entry.rule.name}` {what}", hint, path=path, line=int(line))
