"""What `curt` does on Windows itself, where it cannot run."""

import sys
from itertools import pairwise

from curt.agents.payload import Payload
from curt.agents.replies import CALL_EVENT, GATED_EVENTS, denial, notice
from curt.agents.unsupported import UnsupportedEvent
from curt.errors import CurtError
from curt.support.codec import to_json

_NEEDS_WSL = "curt needs Linux or macOS. On Windows, install both it and the agent inside WSL."


def refuse(arguments: list[str], is_hook: bool) -> int:
    """Say why. A hook that enforces a policy denies each call, and no other blocks anything."""
    print(_NEEDS_WSL, file=sys.stderr)
    if not is_hook:
        return 2
    try:
        fields = Payload.read(sys.stdin.buffer, ts=0).fields
    except CurtError:
        fields = {}
    event = fields.get("hook_event_name", CALL_EVENT)  # one that cannot be read may be a call
    enforces = ("--mode", "enforce") in pairwise(arguments) or "--mode=enforce" in arguments
    unsupported = UnsupportedEvent.of(fields)
    if enforces and unsupported and unsupported.is_call:
        print(to_json(unsupported.denial(_NEEDS_WSL)))
    elif enforces and event in GATED_EVENTS:
        print(to_json(denial(_NEEDS_WSL, event)))
    elif event == "SessionStart":
        print(to_json(notice(_NEEDS_WSL)))
    return 0
