"""What `curt` does on Windows itself, where it cannot run."""

import sys
from itertools import pairwise

from curt.agents.payload import Answer
from curt.agents.receive import receive
from curt.agents.registry import DEFAULT_AGENT, agent_behind, hooks_of
from curt.agents.unsupported import UnsupportedEvent
from curt.errors import CurtError
from curt.support.codec import Json, to_json

_NEEDS_WSL = "curt needs Linux or macOS. On Windows, install both it and the agent inside WSL."


def refuse(arguments: list[str], is_hook: bool) -> int:
    """Say why. A hook that enforces a policy denies each call, and no other blocks anything."""
    print(_NEEDS_WSL, file=sys.stderr)
    if not is_hook:
        return 2
    enforces = ("--mode", "enforce") in pairwise(arguments) or "--mode=enforce" in arguments
    if reply := _reply(enforces):
        print(to_json(reply))
    return 0


def _reply(enforces: bool) -> Json:
    denial = Answer("deny", _NEEDS_WSL) if enforces else Answer()
    try:
        received = receive(sys.stdin.buffer)
        if unsupported := UnsupportedEvent.of(received.fields, agent_behind([received.fields])):
            return unsupported.denial(_NEEDS_WSL) if enforces and unsupported.is_call else {}
        hooks = hooks_of(agent_behind([received.fields]))
        payload = received.payload(hooks, ts=0)
    except CurtError:  # it may have been a call
        return hooks_of(DEFAULT_AGENT).reply(denial, None)
    answers = {"call": denial, "start": Answer(notice=_NEEDS_WSL)}
    return hooks.reply(answers.get(payload.kind, Answer()), payload)
