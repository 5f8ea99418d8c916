"""When the branch that a transcript names can no longer be trusted."""

import re

from curt.model.calls import Run, Wait
from curt.model.events import Call
from curt.model.profiles import decode
from curt.support.codec import to_json

_SWITCHING = re.compile(
    r"\b(?:checkout|switch|rebase|bisect|symbolic-ref|branch -[mM]|stash branch)\b"
)


def may_switch(call: Call) -> bool:
    """Whether a call may check out another branch. A false alarm only leaves a branch unknown."""
    runs_commands = isinstance(decode(call.tool, None), Run | Wait)  # it may type into a shell
    return runs_commands and bool(_SWITCHING.search(to_json(call.input).replace("\\n", " ")))
