"""The calls that a policy denied, or that the agent's permissions or a person refused."""

from collections.abc import Iterable

from msgspec import Struct

from curt.model.site import Site
from curt.model.timeline import RecordedCall


class Denial(Struct):
    """`rule` is None if no policy objected. In shadow mode, a denied call `ran` all the same."""

    n: int
    tool: str
    target: str
    rule: str | None
    ran: bool


def denials_in(calls: Iterable[RecordedCall], site: Site) -> list[Denial]:
    """A call that was asked about and then approved is none, nor is one that was malformed."""
    denials = []
    for call in calls:
        verdict = call.verdict
        is_denied = verdict is not None and verdict.action == "deny"
        if is_denied or (call.outcome == "refused" and not call.event.rejected):
            rule = verdict.rule if verdict and verdict.action in ("deny", "ask") else None
            ran = call.outcome in ("ok", "failed")
            denials.append(Denial(call.n, call.tool, call.target_in(site.shorten), rule, ran))
    return denials
