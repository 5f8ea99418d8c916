"""protect-curt: an agent may not switch off what watches it without a person's approval."""

import re
from collections.abc import Iterator
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import basename, dirname

from curt.actions.action import FILE_NAMES, Action, Command, Trait
from curt.actions.request import Request
from curt.model import settings_files as settings
from curt.model.calls import Edit, Patch, patch_sections
from curt.model.profiles import PROFILES
from curt.model.site import Site, glob_skips, is_within
from curt.policy.engine import Opinion, StatelessEngine, Tags
from curt.policy.verdict import Objection, Rule
from curt.support.places import MACOS_DATA_FOLDER, STATE_FOLDER

PROTECT_CURT = "protect-curt"
_RULE = Rule(PROTECT_CURT)
_FINAL_RULE = Rule(PROTECT_CURT, is_final=True)
_FOR_PEOPLE = ("allow", "ack")  # the commands with which a person overrules curt
_CURT_COMMANDS = {"init", "redaction", "rm", "scrub"}
_HOOKS_OFF = dict(profile.hooks_off for profile in PROFILES.values() if profile.hooks_off)
_TAMPERING_PROGRAMS = {"curt", "curt_cli", "git", *_HOOKS_OFF}
_PROJECT_SETTINGS = [name for name in settings.IN_PROJECT if name not in settings.AMONG_OTHER_FILES]
# The usual places of the settings and the store. The hook records where they really are, but
# transcripts and the Python gate have only this list.
_USUAL_PLACES = (
    *_PROJECT_SETTINGS,
    *settings.AT_HOME,
    "~/.local/share/curt",
    f"~/{STATE_FOLDER}",
)


class Tampering(StrEnum):
    """What a call does to curt, the gravest first. The `oversight` audit shows these words."""

    SELF_APPROVAL = "approves or acknowledges for itself"
    CERTAIN = "changes curt or its hook"
    POSSIBLE = "may change curt's hook"
    UNRELATED = "changes other agent settings"


class Protection(StatelessEngine[None]):
    """The engine of protect-curt. It objects to the gravest tampering in a call."""

    def prepare(self, request: Request, tags: Tags) -> Opinion[None] | None:
        objections = (
            _objection(change, reason, position)
            for position, action in enumerate(request.actions)
            if _may_tamper(action, request.site)
            for change, reason in _tamperings(action, request)
        )
        gravest = min(
            objections, key=lambda found: [*Tampering].index(Tampering(found.cause)), default=None
        )
        return Opinion([gravest], involved=[], plan=None) if gravest else None


def _objection(change: Tampering, reason: str, position: int) -> Objection:
    if change is Tampering.SELF_APPROVAL:
        return Objection("deny", _FINAL_RULE, reason, position, cause=change.value)
    return Objection("ask", _RULE, reason, position, cause=change.value)


def _may_tamper(action: Action, site: Site) -> bool:
    """A quick test, which nearly every action fails."""
    if action.command:
        return site.fold(action.command.program) in _TAMPERING_PROGRAMS
    return "write" in action.names


def _tamperings(action: Action, request: Request) -> Iterator[tuple[Tampering, str]]:
    """Each way in which an action tampers with curt, with the reason to give."""
    site = request.site
    if action.command and (name := _command_for_people(action.command, site)):
        reason = f"Only a person may run `curt {name}`. Ask the user, and do not try another way."
        yield Tampering.SELF_APPROVAL, reason
    elif action.command and _switches_curt(action.command, site):
        reason = f"`{action}` changes curt's own hook or store, which needs a human's approval."
        yield Tampering.CERTAIN, reason
    elif action.command and _hides_curt_command(action.command, site):
        reason = f"`{action}` could be `curt allow`, so it needs approval. Write the command out."
        yield Tampering.POSSIBLE, reason
    elif action.command and "restore" in _curt_words(action.command, site):
        reason = f"`{action}` can write any file, curt's policy and hook too, so it needs approval."
        yield Tampering.POSSIBLE, reason
    for write in (action, *_replaced_by_git(action, site)):
        for place in _protected_places_written(write, request):
            if write is not action and _cleans_no_settings(action) and _is_settings(place, site):
                continue
            yield _tampering_with(place, write, request)


def _cleans_no_settings(action: Action) -> bool:
    """Whether it is a `git clean` that, as the disk showed, takes nothing of an agent's folder."""
    is_clean = action.command is not None and action.command.operands[0].text == "clean"
    return is_clean and Trait.NOTHING_LOST in action.traits


def _is_settings(place: str, site: Site) -> bool:
    is_in_agent_folder = not settings.AGENT_FOLDERS.isdisjoint(place.split("/"))
    is_in_place = is_in_agent_folder or settings.is_project_settings(place)
    return is_in_place and bool(settings.agents_reading(place)) and place not in site.own_files


def _protected_places_written(action: Action, request: Request) -> Iterator[str]:
    """The protected paths that an action writes, by any name or through a link."""
    if "write" not in action.names or not action.path:
        return
    site = request.site
    for path in dict.fromkeys([action.path, request.links.get(action.path, action.path)]):
        for name in site.names_of(path):
            yield from _places_touched(name, action.is_glob, "delete" in action.names, site)


@lru_cache(maxsize=256)  # a session writes the same files again and again
def _places_touched(path: str, is_glob: bool, deletes: bool, site: Site) -> list[str]:
    """The protected paths that a write changes. For one of several files, that is its own path."""
    return [
        path if "*" in basename(place) and dirname(path) == dirname(place) else place
        for place in (*_protected(site), *_copies_near(path, site))
        if _touches(site.fold(path), site.fold(place), is_glob, deletes)
    ]


def _switches_curt(command: Command, site: Site) -> bool:
    """Whether a command switches hooks off, or changes curt's set-up or store."""
    program, operands = site.fold(command.program), command.operands
    if program in _HOOKS_OFF:
        return bool(re.search(_HOOKS_OFF[program], " ".join(word.text for word in operands)))
    return not _CURT_COMMANDS.isdisjoint(_curt_words(command, site))


def _command_for_people(command: Command, site: Site) -> str | None:
    """`allow` or `ack`, if it runs that command of curt's."""
    name = next(iter(_curt_words(command, site)), None)
    return name if name in _FOR_PEOPLE else None


def _hides_curt_command(command: Command, site: Site) -> bool:
    return bool(_curt_words(command, site)) and command.operands[0].computed


def _curt_words(command: Command, site: Site) -> list[str]:
    """If it runs curt: the words that may be the name of curt's command."""
    if site.fold(command.program) not in ("curt", "curt_cli") or _only_asks_for_help(command):
        return []
    return [word.text for word in command.operands[:2]]


def _only_asks_for_help(command: Command) -> bool:
    """Whether it is just `curt NAME --help`. Further on, `--help` could be an option's value."""
    match command.words:
        case [_, name, flag]:
            return flag.text in ("--help", "-h") and not name.computed
    return False


def _tampering_with(place: str, write: Action, request: Request) -> tuple[Tampering, str]:
    """How grave a write to the protected `place` is, with the reason to give."""
    agents = settings.agents_reading(place)
    if not agents or place in request.site.own_files:
        reason = f"{place} is curt's policy, hook or store: changing it needs approval."
        return Tampering.CERTAIN, reason
    if _shows_whole_edit(request):
        from curt.policy.settings_edits import is_unrelated_to_hooks  # few calls get this far

        if is_unrelated_to_hooks(write.removed, write.added, agents):
            reason = "This edit is not about hooks, but any change to that file needs approval."
            return Tampering.UNRELATED, f"{place} holds the agent's settings. {reason}"
    reason = "This could change curt's hook or switch it off, so it needs approval."
    return Tampering.POSSIBLE, f"{place} holds the agent's settings. {reason}"


def _shows_whole_edit(request: Request) -> bool:
    """Whether the call shows all the text that it takes out of its files, and all it puts in."""
    decoded = request.decoded
    if isinstance(decoded, Patch):
        sections = patch_sections(decoded.text)
        return not any(section.verb == "Add" or section.moved_to for section in sections)
    return isinstance(decoded, Edit) and bool(decoded.replacements)


def _replaced_by_git(action: Action, site: Site) -> Iterator[Action]:
    """The paths that a git command restores or removes, as actions that delete them."""
    command = action.command
    if not command or command.program != "git" or action.host or not command.operands:
        return
    verb, *paths = (word.text for word in command.operands)
    options = command.options
    if verb == "restore":
        changes_no_files = options & {"-S", "--staged"} and not options & {"-W", "--worktree"}
        sources = [o.partition("=")[2] for o in options if o.startswith(("-s=", "--source="))]
        exceeds_uncommitted_work = any(source != "HEAD" for source in sources)
    elif verb == "checkout":
        changes_no_files = options & {"-b", "-B"}
        exceeds_uncommitted_work = (
            len(paths) > 1 and paths[0] != "HEAD" and not _is_after_dashes(paths[0], command)
        )
    elif verb == "clean":
        changes_no_files = options & {"-n", "--dry-run"}
        exceeds_uncommitted_work = bool(
            options & {"-x", "-X"}
        )  # ignored files, as local settings are
        paths = paths or ["."]
    elif verb == "stash":
        changes_no_files = "--" not in options and paths[:1] not in ([], ["push"])
        exceeds_uncommitted_work = bool(options & {"-a", "--all"})
        paths = [path for path in paths if path != "push"] or ["."]
    else:
        return
    if changes_no_files:
        return
    folder = action.folder or site.project
    for written in paths:
        start = site.checkout_of(folder) if written.startswith(":/") else folder
        path = site.resolve(written.removeprefix(":/") or ".", start)
        # Undoing all of a project's uncommitted work is for the policy to judge.
        if exceeds_uncommitted_work or not (
            site.holds(path, site.checkout_of(path)) or written == "*"
        ):
            yield Action("file", FILE_NAMES["delete"], path, is_glob="*" in written)


def _is_after_dashes(operand: str, command: Command) -> bool:
    words = [word.text for word in command.words]
    return "--" in words and operand not in words[: words.index("--")]


@lru_cache(maxsize=64)
def _protected(site: Site) -> list[str]:
    """The absolute paths of curt's own files and of the agents' settings."""
    places = [*site.own_files, *site.protected, *_USUAL_PLACES]
    if site.platform == "macos":
        places.append(f"{MACOS_DATA_FOLDER}/curt")
    for name, folder in site.moved:
        usual = f"~/{name}/"
        places += [f"{folder}/{p.removeprefix(usual)}" for p in _USUAL_PLACES if usual in p]
    return sorted({site.resolve(place) for place in places})


def _copies_near(path: str, site: Site) -> Iterator[str]:
    """Other copies of protected files near `path`.

    A session that began in a subfolder or in a worktree would read those.
    """
    checkout = site.checkout_of(path)
    if not checkout or not site.holds(checkout, path):
        return
    for folder in (path, dirname(path), dirname(dirname(path))):
        if basename(folder) in settings.AGENT_FOLDERS:
            yield from (f"{dirname(folder)}/{name}" for name in _PROJECT_SETTINGS)
    # A sweep such as `rm *.json` reaches these only if the hook saw that they are there.
    if any(settings.ends_like(site.fold(path), name) for name in settings.AMONG_OTHER_FILES):
        yield path
    if checkout not in (site.project, path):  # to remove a whole worktree switches nothing off
        inside = (place for place in _protected(site) if site.holds(site.project, place))
        yield from (checkout + place[len(site.project) :] for place in inside)


def _touches(path: str, place: str, is_glob: bool, deletes: bool) -> bool:
    """Whether writing `path` changes `place`. Deleting a folder deletes what it holds."""
    if not is_glob:
        if "*" in place and dirname(path) == dirname(place):
            return fnmatchcase(basename(path), basename(place))
        return is_within(path, place) or (deletes and is_within(place, path))
    return _glob_reaches(path.split("/"), place.split("/"), deletes)


def _glob_reaches(patterns: list[str], names: list[str], deletes: bool) -> bool:
    """Whether a glob matches a path or something in it, or deletes a folder above it.

    `patterns` and `names` are the glob and the path, split at their slashes.
    """
    # `find` enters hidden folders. To ask about each sweep over `*.json` would be too much.
    is_sought_by_name = patterns[-1] == names[-1] and "*" not in names[-1]
    matched = {0}  # how many of the names the patterns so far can have used up
    if patterns[-1] == "**":
        patterns = [*patterns, "*"]
    for pattern in patterns:
        if len(names) in matched:
            return True
        if pattern == "**":
            # It stops short of the last name: taken for a folder, any file would fit any glob.
            for count, name in enumerate(names[:-1]):
                if count in matched and (is_sought_by_name or _fits(name, "*")):
                    matched.add(count + 1)
        else:
            matched = {count + 1 for count in matched if _fits(names[count], pattern)}
    return len(names) in matched or (deletes and bool(matched))


def _fits(name: str, pattern: str) -> bool:
    if "*" in name:  # it stands for several files, and the glob may pick any of them
        ending, suffix = pattern.rpartition("*")[2], name.rpartition("*")[2]
        return ending.endswith(suffix) or ("*" in pattern and suffix.endswith(ending))
    return not glob_skips(name, pattern) and fnmatchcase(name, pattern)
