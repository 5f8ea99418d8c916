"""When the branch that a transcript names can no longer be trusted."""

import re

from curt.model.events import Call
from curt.model.tools import SHELL_TOOLS
from curt.support.codec import to_json

_SWITCHING = re.compile(
    r"\b(?:checkout|switch|rebase|bisect|symbolic-ref|branch -[mM]|stash branch)\b"
)


def may_switch(call: Call) -> bool:
    """Whether a call may check out another branch. A false alarm only leaves a branch unknown."""
    runs_commands = call.tool in SHELL_TOOLS or call.tool in ("exec", "write_stdin")
    return runs_commands and bool(_SWITCHING.search(to_json(call.input).replace("\\n", " ")))
