"""The gate for calls that come from a Python program or from examples, not from a recording."""

import os
from functools import cached_property

from curt.actions.request import Request
from curt.errors import wrong_type
from curt.model.events import Call
from curt.permissions.load import GivenPolicy, policy_from
from curt.policy import gate
from curt.support.files import StrPath


class Gate(gate.Gate):
    """Judges the calls of one session, in order, and runs the policy's `hook:` commands.

    `call`, `result`, `prompt`, `stop` and `markings` are public. The rest may change.
    """

    def __init__(self, policy: GivenPolicy, project: StrPath = "", home: StrPath = "") -> None:
        for parameter, folder in (("`project`", project), ("`home`", home)):
            if not isinstance(folder, str | os.PathLike):
                raise wrong_type(parameter, "a path", folder)
        super().__init__(policy_from(policy, "`policy`"), project, home)

    def request(self, call: Call) -> Request:
        request = super().request(call)
        if self.policy.hooks:
            from curt.permissions.hooks import HookContext, answer_of

            context = HookContext(self.policy.usual_agent, self._session, self.site.project)
            request.answers = {
                command: answer_of(command, call, context) for command in self.policy.hooks
            }
        return request

    @cached_property
    def _session(self) -> str:
        """A fresh session id, so that a hook's state cannot leak from one gate to the next."""
        return f"curt-{os.urandom(8).hex()}"
