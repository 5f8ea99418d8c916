"""An agent may not switch off what watches it: that takes a human, whatever the rules say."""

from collections.abc import Callable, Collection

from curt.actions.action import Action
from curt.model.site import is_within

PROTECTION = "protect-curt"

_OWN_COMMANDS = ("init", "redaction", "rm", "scrub")


def tampering(
    actions: list[Action], protected: Collection[str], real_path: Callable[[str], str]
) -> str | None:
    """Why these actions need approval, if they change a protected file or folder."""
    for action in actions:
        if command := action.command:
            words = [word.text for word in command.operands]
            if command.program in ("curt", "curt_cli") and set(words[:2]) & {*_OWN_COMMANDS}:
                return (
                    f"`{action}` changes curt's own hook or store, which needs a human's approval."
                )
        elif "write" in action.names and action.path:
            for path in {action.path, real_path(action.path)}:
                if own := next((each for each in protected if _touches(action, path, each)), None):
                    return f"{own} is curt's policy, hook or store: changing it needs approval."
    return None


def _touches(action: Action, path: str, own: str) -> bool:
    """Deleting a folder deletes what it holds."""
    if action.is_glob:
        from fnmatch import fnmatchcase

        pairs = list(zip(own.split("/"), path.split("/"), strict=False))
        if not all(fnmatchcase(a, b) and (a[:1] == ".") <= (b[:1] == ".") for a, b in pairs):
            return False
        return "delete" in action.names or path.count("/") >= own.count("/")
    return is_within(path, own) or ("delete" in action.names and is_within(own, path))
