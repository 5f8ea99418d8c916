"""Calls from every version of Codex, in the form that its hooks use today."""

import posixpath
import shlex
from typing import Any, NamedTuple

from curt.agents.payload import input_of
from curt.support.codec import Json, object_of, parse_json, text_of

_SHELL_TOOLS = ("exec_command", "shell", "shell_command", "local_shell", "container.exec")
_SHELLS = ("bash", "sh", "zsh", "dash")


class ParsedCall(NamedTuple):
    tool: str
    input: Json | None
    workdir: str = ""


def parse_call(name: str, arguments: Any) -> ParsedCall:
    """A call in today's form. Every shell tool becomes `Bash`, with its command as one string."""
    fields = object_of(arguments)
    workdir = text_of(fields.get("workdir") or fields.get("working_directory"))
    if name == "apply_patch":
        patch = text_of(arguments) or fields.get("input", fields.get("command"))
        return ParsedCall(name, {"command": patch} if patch else input_of(arguments), workdir)
    command = fields.get("cmd", fields.get("command"))
    if name not in _SHELL_TOOLS:
        return ParsedCall(name, input_of(arguments))
    if isinstance(command, list):
        words = [str(word) for word in command]
        if len(words) == 2 and words[0] == "apply_patch":
            return ParsedCall("apply_patch", {"command": words[1]}, workdir)
        is_script = len(words) == 3 and posixpath.basename(words[0]) in _SHELLS
        command = words[2] if is_script and words[1] in ("-c", "-lc") else shlex.join(words)
    return ParsedCall("Bash", {"command": command} if command else input_of(arguments), workdir)


def decode_if_json(text: object) -> Any:
    """The value in a string of JSON, else the string."""
    try:
        return parse_json(text.encode()) if isinstance(text, str) and text[:1] == "{" else text
    except ValueError:
        return text
