"""`ClientRules` wraps a client's rules as a policy file. `MixedPolicy` holds such files."""

from collections.abc import Collection, Iterator, Sequence

from curt.actions.request import Request
from curt.errors import CurtError, PolicyError
from curt.model.events import PolicySource
from curt.policy.engine import SomeEngine, Tags
from curt.policy.file import HOOK, PolicyFile, PolicyFinding
from curt.policy.policy import Policy
from curt.policy.verdict import Rule


class ClientRules(PolicyFile):
    """All of one client's own files, pooled as that client pools them."""

    protects_curt = False  # alone, they must give the client's verdict and no other

    def __init__(
        self, sources: Sequence[PolicySource], rules: Sequence[Rule], engines: Sequence[SomeEngine]
    ) -> None:
        super().__init__(sources[0], rules, engines)
        self.sources = sources

    def tags(self, request: Request) -> Tags:
        return []

    def warnings(self) -> Iterator[PolicyError]:
        """Rules that have no effect. An empty file is fine, as a client has default verdicts."""
        return iter(())

    def findings(self) -> Iterator[PolicyFinding]:
        yield from (PolicyFinding.of("no-effect", warning) for warning in self.warnings())
        yield from (PolicyFinding.of("surprise", surprise) for surprise in self.surprises())
        yield from (PolicyFinding.of("escape", escape) for escape in self.escapes())

    def surprises(self) -> Iterator[PolicyError]:
        """Rules that do something, but not what they seem to."""
        return iter(())

    def rule_behind(self, command: str, named: Rule) -> Rule | None:
        """The rule without which an allowed command would be stopped.

        `named` is the rule that the command's verdict names.
        """
        return named

    def escapes(self) -> Iterator[PolicyError]:
        """Everyday forms of a command that get past the rule which forbids it."""
        return iter(())


class MixedPolicy(Policy):
    """A policy that has a client's rules or a `hook:`, and perhaps curt's own files beside them."""

    predicts_prompts = True

    def __init__(self, files: Sequence[PolicyFile], agent: str | None = None) -> None:
        super().__init__(files, agent)
        self._by_agent: dict[str, Policy] = {}
        self._client_files = [file for file in files if isinstance(file, ClientRules)]
        self._client_rules = {rule for file in self._client_files for rule in file.rules}
        commands = (source.text for source in self.sources if source.kind == HOOK)
        self.hooks = list(dict.fromkeys(commands))

    @property
    def usual_agent(self) -> str:
        return next((file.agent for file in self.files if file.agent), super().usual_agent)

    def judges(self, agent: str) -> bool:
        return any(file.judges(agent) for file in self.files)

    def lacks_client_rules_for(self, agent: str) -> bool:
        return not any(file.judges(agent) for file in self._client_files)

    def for_agent(self, agent: str) -> Policy:
        if agent not in self._by_agent:
            self._by_agent[agent] = MixedPolicy(self.files, agent)
        return self._by_agent[agent]

    def can_stop_attachments(self, rule: Rule) -> bool:
        return rule in self._client_rules

    def can_lift_prompts(self, rule: Rule | None) -> bool:
        return rule in self._client_rules

    def rules_to_explain(self, involved: Collection[Rule]) -> list[Rule]:
        """All of curt's rules, but only those of a client's that were involved.

        A client's rules are many and hold no tokens, so the others have nothing to show.
        """
        return [rule for rule in self.rules if rule in involved or rule not in self._client_rules]

    def require_comparable(self) -> None:
        message = "a client's own rules can be compared only on recorded sessions"
        raise CurtError(message, "use `curt replay --rules NEW --against OLD`")
