"""`codex exec`: how to start it with curt's hook, and what its stream says."""

import re
from collections.abc import Iterator, Sequence

from curt.agents.codex.trust import listed_hooks
from curt.agents.content import counts_of
from curt.agents.protocol import Launch, StreamLine
from curt.errors import CurtError
from curt.model.events import Usage
from curt.model.timeline import RecordedCall
from curt.support.codec import Json, object_of, text_of, to_json

PROGRAM = "codex"

_CONFIG_FLAGS = ("-c", "--config", "--enable", "--disable")
_BLOCKED = re.compile("(?i)Read-only file system|Operation not permitted|sandbox|approval")


def command(launch: Launch) -> list[str]:
    """The command line. It adds curt's hooks and marks them, and no others, as trusted."""
    user_flags = []
    for flag, value in _config_flags(launch.arguments):
        if flag in ("-c", "--config") and value.startswith("hooks"):
            hint = "put your hooks in hooks.json"
            raise CurtError("`-c hooks...` would replace curt's hook", hint)
        user_flags += [flag, value]
    if any(re.match(r"-C|--cd\b", word) for word in launch.arguments):
        raise CurtError("-C would move the agent out from under its scope", "use --workdir")
    flags = []
    for event, groups in launch.hooks.items():
        flags += ["-c", f"hooks.{event}={_toml(groups)}"]
    flags += ["-c", f"hooks.state={_toml(_trust_state(launch, user_flags + flags))}"]
    prompt = launch.prompt
    if re.match(r"-|(resume|fork|review|help)$", prompt):
        prompt = f" {prompt}"  # or Codex would take it for a flag or a subcommand
    return [launch.program, "exec", "--json", *flags, *launch.arguments, prompt]


def _trust_state(launch: Launch, flags: Sequence[str]) -> Json:
    """The setting that trusts the hooks in `flags`. Codex is asked for their hashes."""
    listed = listed_hooks(launch.program, flags, launch.workdir)
    added = [
        hook for hook in listed if hook.get("source") == "sessionFlags" and hook.get("enabled")
    ]
    if not any(hook.get("eventName") == "preToolUse" for hook in added):
        hint = "its `hooks` feature may be switched off"
        raise CurtError("Codex would not run curt's hook, so the run was not started", hint)
    return {text_of(hook.get("key")): {"trusted_hash": hook.get("currentHash")} for hook in added}


def _config_flags(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The flags that change settings, with their values: `-c x`, `--config=x` or `-cx`."""
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if word in _CONFIG_FLAGS:
            yield word, following
        elif equals and flag in _CONFIG_FLAGS:
            yield flag, value
        elif word.startswith("-c"):
            yield "-c", word[2:]


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{to_json(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(_toml, value))}]"
    return to_json(value)


def read_line(line: Json) -> StreamLine:
    item = object_of(line.get("item"))
    match line.get("type"):
        case "item.completed" if item.get("type") == "agent_message":
            return StreamLine(said=text_of(item.get("text")), is_underway=True)
        case "item.started" | "item.completed" if item.get("type") != "error":
            return StreamLine(is_underway=True)
        case "turn.failed":
            error = text_of(object_of(line.get("error")).get("message"))
            return StreamLine(error=error or "the turn failed")
        case "turn.completed":
            names = ("input_tokens", "output_tokens", "cached_input_tokens")
            sent, out, read = counts_of(line.get("usage"), *names)
            usage = Usage(0, input_tokens=sent - read, output_tokens=out, cache_read_tokens=read)
            return StreamLine(is_underway=True, usage=usage)
    return StreamLine()


def permission_advice(calls: Sequence[RecordedCall]) -> str | None:
    for call in calls:
        if call.outcome == "refused" or (call.outcome == "failed" and _BLOCKED.search(call.output)):
            return "--sandbox workspace-write"
    return None
