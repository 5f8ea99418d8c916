"""`curt check` for whatever `--rules` can name: the clients' findings beside those of curt's."""

from collections.abc import Sequence

from curt.permissions.accidents import accidents_allowed
from curt.permissions.load import pooled_by_client, read_for_review
from curt.policy.check import Check, check_sources
from curt.policy.file import HOOK
from curt.policy.findings import in_order
from curt.policy.foreign import AGENT_OF_KIND
from curt.policy.policy import Policy


def check(names: Sequence[str]) -> tuple[Check, Policy]:
    """Also returns the policy of the nets that could be loaded. A hook shows nothing unless run."""
    sources = [source for name in names for source in read_for_review(name)]
    report, policy = check_sources([s for s in sources if s.kind not in (HOOK, *AGENT_OF_KIND)])
    if clients := pooled_by_client(sources):
        report.client_rules = sum(len(file.rules) for file in clients)
        for file in clients:
            report.findings += [*file.findings(), *accidents_allowed(file)]
        report.findings = in_order(report.findings)
    return report, policy
