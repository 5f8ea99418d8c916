"""Calls and results in one form, whether a hook or the history reports them."""

import re

from curt.agents.jsonl import parse_or_none
from curt.agents.payload import input_of, mcp_tool
from curt.model.events import Result
from curt.model.profiles.copilot import PROFILE
from curt.support.codec import Json

# Hooks are told Claude Code's names, which stand for several tools each.
_OWN_NAMES = {
    "Bash": "bash",
    "Read": "view",
    "Write": "create",
    "Edit": "edit",
    "Grep": "grep",
    "rg": "grep",
    "Glob": "glob",
    "Agent": "task",
    "Task": "task",
    "WebFetch": "web_fetch",
    "WebSearch": "web_search",
    "AskUserQuestion": "ask_user",
    "TodoWrite": "update_todo",
}
_EDITOR_COMMANDS = {"view": "view", "create": "create", "str_replace": "edit", "insert": "edit"}
_PATCH_FIELDS = ("input", "patch", "command")
# `SERVER-TOOL`, where both may have hyphens. No tool of Copilot's own has one.
_MCP_NAMES = (r"(.+)-(\w*_\w*)", r"(.+?-(?:mcp-server|mcp|server))-(.+)", r"(.+?)-(.+)")

_SHELLS = ("bash", "powershell")
_ENDED = re.compile(
    r"\n?<(?:(?:shellId|command with id): (\S+) )?(?:completed|exited) with exit code"
    r" (-?\d{1,10})>\s*\Z"
)
_RUNNING = re.compile(r"<command (?:started in [\w ]+ )?with (?:shellId|id): ([^\s>]+)[^\n]*\s*\Z")
_NOTIFIED = re.compile(r"\(shellId: (\S+)\) has (?:exited with exit code (-?\d{1,10})|completed)")
_LAST_CHARS = 2000  # of an output, in which the client's own closing line is looked for


def tool_and_input(name: str, given: object) -> tuple[str, Json | None]:
    """Copilot's own name for a tool, and its input as an object."""
    tool = _OWN_NAMES.get(name, name)
    if isinstance(given, str) and given.startswith(("{", '"')):  # JSON that is still text
        given = parse_or_none(given.encode(errors="replace")) or given
    if tool in ("edit", "apply_patch") and (patch := _patch_in(given)) is not None:
        return "apply_patch", {"command": patch}
    fields = input_of(given)
    if tool in ("edit", "str_replace_editor") and fields:  # once, it did the work of three tools
        return _EDITOR_COMMANDS.get(str(fields.get("command")), "edit"), fields
    if tool == "grep" and fields and "path" in fields and "paths" not in fields:
        return tool, fields | {"paths": fields["path"]}  # as older versions call it
    if "-" in tool and not tool.startswith("mcp__"):
        for pattern in _MCP_NAMES:
            if parts := re.fullmatch(pattern, tool):
                return mcp_tool(parts[1], parts[2]), fields
    return tool, fields


def _patch_in(given: object) -> str | None:
    if isinstance(given, dict) and "path" not in given:
        given = next((given[name] for name in _PATCH_FIELDS if name in given), None)
    return given if isinstance(given, str) else None


def results_of(reported: Result, tool: str, running: dict[str, str]) -> list[Result]:
    """A result as it really is, since Copilot calls any command that it could start a success.

    If it tells of a background command's end, that command's result follows it. `running` has
    those commands' calls, by the id of their shell.
    """
    if reported.outcome != "ok" or not tool.endswith(_SHELLS) or tool.startswith("mcp__"):
        return [reported]
    last_part = max(len(reported.output) - _LAST_CHARS, 0)
    ended = _ENDED.search(reported.output, last_part)
    if ended:
        reported.output = reported.output[: ended.start()]
    if tool not in _SHELLS:
        if ended and (call := running.get(ended[1])):
            ending = Result(reported.ts, call, "ok", reported.output, subagent=reported.subagent)
            return [reported, _with_exit_code(ending, int(ended[2]))]
        return [reported]
    if ended or reported.exit_code is not None:
        return [_with_exit_code(reported, int(ended[2]) if ended else reported.exit_code)]
    reported.outcome = "unknown"
    if moved := _RUNNING.search(reported.output, last_part):
        reported.detail[PROFILE.background_detail] = moved[1]
    return [reported]


def notified_result(text: str, ts: int, running: dict[str, str]) -> list[Result]:
    """The result of the background command whose end a notification announces, if any."""
    ended = _NOTIFIED.search(text)
    if not ended or ended[1] not in running:
        return []
    return [_with_exit_code(Result(ts, running[ended[1]], "ok", text), int(ended[2] or 0))]


def _with_exit_code(result: Result, code: int | None) -> Result:
    result.outcome = "failed" if code else "ok"
    result.exit_code = code or None
    return result
