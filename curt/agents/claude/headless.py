"""`claude -p`: how to start it with curt's hook, and what its stream says."""

from collections.abc import Sequence
from pathlib import Path

from curt.agents.claude.usage import usage_event
from curt.agents.protocol import Launch, StreamLine
from curt.errors import CurtError
from curt.model.timeline import RecordedCall
from curt.support.codec import Json, list_of, object_of, parse_json, text_of, to_json

PROGRAM = "claude"

_HOOKS_OFF = ("--bare", "--safe-mode")


def command(launch: Launch) -> list[str]:
    """The command line. Only the last `--settings` counts, so the user's and curt's are merged."""
    arguments = []
    settings: Json = {}
    words = iter(launch.arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if name in _HOOKS_OFF:
            raise CurtError(f"{name} switches hooks off, so curt could not guard the run")
        if name == "--settings":
            settings = _settings(value if equals else next(words, ""), launch.workdir)
        else:
            arguments.append(word)
    hooks = object_of(settings.get("hooks"))
    for event, groups in launch.hooks.items():
        hooks[event] = [*list_of(hooks.get(event)), *groups]
    settings |= {"hooks": hooks, "disableAllHooks": False}
    prompt = f" {launch.prompt}" if launch.prompt.startswith("-") else launch.prompt
    flags = ["--output-format", "stream-json", "--verbose", "--settings", to_json(settings)]
    return [launch.program, "-p", prompt, *arguments, *flags]


def _settings(value: str, workdir: str) -> Json:
    """The value of `--settings`, which is JSON or the path of a JSON file."""
    try:
        if value.lstrip().startswith("{"):
            return object_of(parse_json(value.encode()))
        return object_of(parse_json(Path(workdir, value).read_bytes()))
    except ValueError as error:
        raise CurtError(f"the agent's --settings are not JSON: {error}") from None


def read_line(line: Json) -> StreamLine:
    content = object_of(line.get("message")).get("content")
    blocks = [object_of(block) for block in list_of(content)]
    match line.get("type"):
        case "system":
            return StreamLine(is_underway=line.get("subtype") == "init")
        case "assistant" if line.get("parent_tool_use_id"):  # a subagent's text is not kept
            return StreamLine(is_underway=True)
        case "assistant":
            text = "\n".join(text_of(block.get("text")) for block in blocks)
            return StreamLine(said=text.strip(), is_underway=True)
        case "user":
            results = [block for block in blocks if block.get("type") == "tool_result"]
            ran = [result for result in results if not result.get("is_error")]
            return StreamLine(ran=[text_of(result.get("tool_use_id")) for result in ran])
        case "result":
            model = next(iter(object_of(line.get("modelUsage"))), None)
            cause = text_of(line.get("result")) or text_of(line.get("subtype"))
            usage = usage_event(0, text_of(line.get("uuid")) or None, model, line.get("usage"))
            return StreamLine(error=cause if line.get("is_error") else "", usage=usage)
    return StreamLine()


def permission_advice(calls: Sequence[RecordedCall]) -> str | None:
    tools = dict.fromkeys(call.tool for call in calls if call.outcome == "refused")
    return f"--allowedTools {','.join(tools)}" if tools else None
