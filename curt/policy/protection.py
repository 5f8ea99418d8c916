"""protect-curt: an agent may not switch off what watches it without a person's approval."""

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
# The hook records where these really are. Transcripts and the Python gate have only this list.
_USUAL_PLACES = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".codex/config.toml",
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
            for own in _protected(request.site):
                if _touches(action, request.site.fold(path), request.site.fold(own)):
                    return f"{own} is curt's policy, hook or store: changing it needs approval."
    return None


@lru_cache(maxsize=64)
def _protected(site: Site) -> list[str]:
    return sorted({site.resolve(p) for p in (*site.own_files, *site.protected, *_USUAL_PLACES)})


def _touches(action: Action, path: str, own: str) -> bool:
    """Whether writing `path` changes `own`. Deleting a folder deletes what it holds."""
    deletes = "delete" in action.names
    if not action.is_glob:
        return is_within(path, own) or (deletes and is_within(own, path))
    for name, pattern in zip(own.split("/"), path.split("/"), strict=False):
        is_hidden = name.startswith(".") and not pattern.startswith(".")
        if is_hidden or not fnmatchcase(name, pattern):
            return False
    return deletes or path.count("/") >= own.count("/")
