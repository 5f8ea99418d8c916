"""`hook:COMMAND` as a part of a policy. It runs nothing: each request brings the hook's answer."""

from curt.actions.request import Request
from curt.model.answers import HookAnswer
from curt.model.events import PolicySource
from curt.policy.engine import Opinion, StatelessEngine, Tags
from curt.policy.file import ClientRules
from curt.policy.verdict import Objection, Rule
from curt.support.codec import Json

_REASON_CHARACTERS = 2_000


class HookRules(ClientRules):
    """One hook, which judges the sessions of every client."""

    def __init__(self, source: PolicySource) -> None:
        rule = Rule(source.name, text=source.name)
        super().__init__([source], [rule], [HookEngine(source.text, rule).erased()])

    def rewrite(self, request: Request) -> Json | None:
        return request.answers.get(self.source.text, HookAnswer()).input


class HookEngine(StatelessEngine[None]):
    def __init__(self, command: str, rule: Rule) -> None:
        self.command, self.rule = command, rule

    def prepare(self, request: Request, tags: Tags) -> Opinion[None] | None:
        answer = request.answers.get(self.command)
        if not answer or (not answer.decision and answer.input is None):
            return None
        reason = answer.reason[:_REASON_CHARACTERS] or "The hook gave no reason."
        said = [Objection(answer.decision, self.rule, reason)] if answer.decision else []
        return Opinion(said, [(self.rule, "")], plan=None)
