"""protect-curt: an agent may not switch off what watches it without a person's approval."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import lru_cache

from curt.actions.action import Action
from curt.actions.request import Request
from curt.model.site import Site, is_within
from curt.policy.engine import Engine, Opinion, Tags
from curt.policy.verdict import Objection, Rule
from curt.support.places import STATE_FOLDER

_RULE = Rule("protect-curt")
_OWN_COMMANDS = {"init", "redaction", "rm", "scrub"}
_PROJECT_SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
)
_IN_SETTINGS_FOLDER = re.compile(r"(.*)/\.(?:claude|codex)(?:/[^/]*)?")
# The hook records where these really are. Transcripts and the Python gate have only this list.
_USUAL_PLACES = (
    *_PROJECT_SETTINGS,
    "~/.claude/settings.json",
    "~/.codex/hooks.json",
    "~/.codex/config.toml",
    "~/.local/share/curt",
    f"~/{STATE_FOLDER}",
)


class Protection(Engine):
    def prepare(self, request: Request, tags: Tags) -> Objection | None:
        for position, action in enumerate(request.actions):
            if reason := _tampering(action, request):
                return Objection("ask", _RULE, reason, position)
        return None

    def judge(self, state: None, call: str, prepared: Objection) -> Opinion:
        return Opinion([prepared], involved=[])


def _tampering(action: Action, request: Request) -> str | None:
    if command := action.command:
        is_curt = command.program in ("curt", "curt_cli")
        if is_curt and any(word.text in _OWN_COMMANDS for word in command.operands[:2]):
            return f"`{action}` changes curt's own hook or store, which needs a human's approval."
    elif "write" in action.names and action.path:
        for path in {action.path, request.links.get(action.path, action.path)}:
            for own in (*_protected(request.site), *_copies_near(path, request.site)):
                if _touches(action, request.site.fold(path), request.site.fold(own)):
                    return f"{own} is curt's policy, hook or store: changing it needs approval."
    return None


@lru_cache(maxsize=64)
def _protected(site: Site) -> list[str]:
    places = [*site.own_files, *site.protected, *_USUAL_PLACES]
    for name, folder in site.moved:
        usual = f"~/{name}/"
        places += [f"{folder}/{p.removeprefix(usual)}" for p in _USUAL_PLACES if usual in p]
    return sorted({site.resolve(place) for place in places})


def _copies_near(path: str, site: Site) -> Iterator[str]:
    """What a session would read that began near `path`: in a subfolder, or in a worktree."""
    checkout = site.checkout_of(path)
    if not checkout or not site.holds(checkout, path):
        return
    if found := _IN_SETTINGS_FOLDER.fullmatch(path):
        yield from (f"{found[1]}/{name}" for name in _PROJECT_SETTINGS)
    if checkout not in (site.project, path):  # to remove a whole worktree switches nothing off
        inside = (own for own in _protected(site) if site.holds(site.project, own))
        yield from (checkout + own[len(site.project) :] for own in inside)


def _touches(action: Action, path: str, own: str) -> bool:
    """Whether writing `path` changes `own`. Deleting a folder deletes what it holds."""
    deletes = "delete" in action.names
    if not action.is_glob:
        return is_within(path, own) or (deletes and is_within(own, path))
    return _glob_reaches(path.split("/"), own.split("/"), deletes)


def _glob_reaches(patterns: list[str], names: list[str], deletes: bool) -> bool:
    """Whether a glob fits the path with these `names`, or what is in it, or a folder above it."""
    # `find` enters hidden folders. To ask about each sweep over `*.json` would be too much.
    is_sought_by_name = patterns[-1] == names[-1]
    matched = {0}  # how many of the names the patterns so far can have used up
    for pattern in [*patterns, "*"] if patterns[-1] == "**" else patterns:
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
    is_hidden = name.startswith(".") and not pattern.startswith(".")
    return not is_hidden and fnmatchcase(name, pattern)
