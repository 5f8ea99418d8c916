"""What else in a settings file keeps curt's hook there from working. No I/O."""

from collections.abc import Iterator

from curt.agents.registry import settings_of
from curt.support.codec import Json, list_of, object_of

_TYPE_NAMES = {str: "text", list: "a list", bool: "true or false", (int, float): "a number"}
_GROUP_FIELDS = {"matcher": str, "hooks": list}
_HANDLER_FIELDS = {
    "type": str,
    "command": str,
    "args": list,
    "timeout": (int, float),
    "async": bool,
}


def malformed(agent: str, settings: Json) -> Iterator[str]:
    """Each thing for which the agent may drop the file's hooks, all of them and without a word."""
    yield from settings_of(agent).rejected(settings)
    for event, groups in object_of(settings.get("hooks")).items():
        if not isinstance(groups, list):
            yield f"`hooks.{event}` is not a list"
        for position, group in enumerate(list_of(groups)):
            where = f"hooks.{event}[{position}]"
            yield from _misfits(where, group, _GROUP_FIELDS, required=["hooks"])
            for number, handler in enumerate(list_of(object_of(group).get("hooks"))):
                is_command = object_of(handler).get("type") == "command"
                required = ["command"] if is_command else ["type"]
                yield from _misfits(f"{where}.hooks[{number}]", handler, _HANDLER_FIELDS, required)


def _misfits(where: str, value: object, fields: Json, required: list[str]) -> Iterator[str]:
    if not isinstance(value, dict):
        yield f"`{where}` is not an object"
        return
    yield from (f"`{where}` has no `{name}`" for name in required if value.get(name) is None)
    for name, kind in fields.items():
        if value.get(name) is not None and not isinstance(value[name], kind):
            yield f"`{where}.{name}` is not {_TYPE_NAMES[kind]}"
