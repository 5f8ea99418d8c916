"""`codex exec`: how to start it with curt's hook, and what its stream says."""

import re
from collections.abc import Iterator, Sequence

from curt.agents.codex.trust import listed_hooks
from curt.agents.protocol import Launch, Remark
from curt.errors import CurtError
from curt.model.events import Usage
from curt.model.session import RecordedCall
from curt.support.codec import Json, integer_of, object_of, text_of, to_json

PROGRAM = "codex"

_CONFIG_FLAGS = ("-c", "--config", "--enable", "--disable")
_SANDBOXED = re.compile(
    "Read-only file system|Operation not permitted|sandbox|approval", re.IGNORECASE
)


def command(launch: Launch) -> list[str]:
    """Codex skips a hook that it does not trust, so it is asked first. No other gains trust."""
    theirs = list(_config_flags(launch.arguments))
    if any(value.startswith("hooks") and flag in ("-c", "--config") for flag, value in theirs):
        raise CurtError("`-c hooks...` would replace curt's hook", "put your hooks in hooks.json")
    if any(re.match(r"-C|--cd\b", word) for word in launch.arguments):
        raise CurtError("-C would move the agent out from under its scope", "use --workdir")
    flags = [
        word
        for event, groups in launch.hooks.items()
        for word in ("-c", f"hooks.{event}={_toml(groups)}")
    ]
    listed = listed_hooks(
        launch.program, [*(word for pair in theirs for word in pair), *flags], launch.workdir
    )
    own = [hook for hook in listed if hook.get("source") == "sessionFlags" and hook.get("enabled")]
    if not any(hook.get("eventName") == "preToolUse" for hook in own):
        raise CurtError(
            "Codex would not run curt's hook, so the run was not started",
            "its `hooks` feature may be switched off",
        )
    trust = {text_of(hook.get("key")): {"trusted_hash": hook.get("currentHash")} for hook in own}
    prompt = (
        f" {launch.prompt}"
        if re.match(r"-|(resume|fork|review|help)$", launch.prompt)
        else launch.prompt
    )
    return [
        launch.program,
        "exec",
        "--json",
        *flags,
        "-c",
        f"hooks.state={_toml(trust)}",
        *launch.arguments,
        prompt,
    ]


def _config_flags(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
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
    return f"[{','.join(map(_toml, value))}]" if isinstance(value, list) else to_json(value)


def read_line(line: Json) -> Remark:
    item = object_of(line.get("item"))
    match line.get("type"):
        case "item.started" | "item.completed" if item.get("type") != "error":
            is_said = item.get("type") == "agent_message" and line["type"] == "item.completed"
            return Remark(text_of(item.get("text")) if is_said else "", is_underway=True)
        case "turn.failed":
            return Remark(
                error=text_of(object_of(line.get("error")).get("message")) or "the turn failed"
            )
        case "turn.completed":
            names = ("input_tokens", "output_tokens", "cached_input_tokens")
            sent, received, cached = (
                integer_of(object_of(line.get("usage")).get(n)) or 0 for n in names
            )
            return Remark(
                is_underway=True, usage=Usage(0, None, None, sent - cached, received, cached)
            )
    return Remark()


def permission_advice(calls: Sequence[RecordedCall]) -> str | None:
    failed = (call for call in calls if call.outcome == "failed")
    stopped = [c.outcome == "refused" for c in calls] + [
        _SANDBOXED.search(c.output) for c in failed
    ]
    return "--sandbox workspace-write" if any(stopped) else None
