"""Looks up a setting such as the kube context, or a file of SQL. No value or data is returned."""

import configparser
import re
from collections.abc import Callable

from curt.actions.configuration import UnknownError, name_in
from curt.recorder.launch import hook_variables
from curt.recorder.observe import MachineObserver, UnseenError
from curt.support.codec import list_of, object_of, parse_json, text_of

_ASSIGNMENT = (
    r"""(?m)^[ \t]*(?P<export>export[ \t]+)?(?P<name>\w+)[ \t]*=[ \t]*"""
    r"""(?:"(?P<double>[^"]*)"|'(?P<single>[^']*)'|(?P<bare>\S*))"""
)


def setting(observer: MachineObserver, subject: str) -> str | None:
    question, _, path = subject.partition(" in ")
    format, _, key = question.partition(" ")
    if format == "variable" and key not in hook_variables():
        raise UnseenError("the hook is not given that variable")
    try:
        if format == "variable":
            return name_in(key, observer.environment.get(key, ""))
        text = observer.read_file(path)
        return None if text is None else name_in(key, _FORMATS[format](text, key))
    except (UnknownError, configparser.Error, ValueError):  # their messages may quote the file
        raise UnseenError("it is not a plain name or address") from None


def statements(observer: MachineObserver, path: str) -> list[str]:
    from curt.actions.shell.readers.statements import changes_in

    return changes_in(observer.read_file(path) or "")


def _in_dotenv(text: str, key: str, exported_only: bool = False) -> str:
    values = {}
    exported = set()
    for line in re.finditer(_ASSIGNMENT, text):
        values[line["name"]] = line["double"] or line["single"] or line["bare"] or ""
        if line["export"]:
            exported.add(line["name"])
    if exported_only and key not in exported:
        return ""
    value = values.get(key, "")
    if "://" not in value and not re.fullmatch(r"\$\{?\w+(URL|URI|DSN)\}?", value):
        return value
    return re.sub(r"\$\{?(\w+)\}?", lambda used: values.get(used[1], "$")[:300], value[:2000])


def _in_ini(text: str, key: str) -> str:
    section, _, option = key.rpartition(".")
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    return parser.get(section, option, fallback="")


def _in_npmrc(text: str, key: str) -> str:
    """The registry, unless a scope has another."""
    named = dict(re.findall(r"(?m)^(\S*registry)[ \t]*=[ \t]*(\S+)", text))
    return named.get(key, "") if len(set(named.values())) == 1 else ""


def _in_line(text: str, key: str) -> str:
    """A plain value at the top level of YAML or TOML."""
    found = re.search(rf"""(?m)^{key} ?[:=][ \t]*["']?([^\s"']*)""", text)
    return found[1] if found else ""


def _in_json(text: str, key: str) -> str:
    value = parse_json(text.encode())
    for name in key.split("."):
        value = object_of(value).get(name)
    return text_of(value)


def _default_subscription(text: str, key: str) -> str:
    listed = map(object_of, list_of(object_of(parse_json(text.encode())).get("subscriptions")))
    return next((text_of(entry.get("name")) for entry in listed if entry.get("isDefault")), "")


_FORMATS: dict[str, Callable[[str, str], str]] = {
    "dotenv": _in_dotenv,
    "exported": lambda text, key: _in_dotenv(text, key, exported_only=True),
    "ini": _in_ini,
    "line": _in_line,
    "npmrc": _in_npmrc,
    "json": _in_json,
    "azure": _default_subscription,
    "word": lambda text, key: text.strip(),
    "file": lambda text, key: "",
}
