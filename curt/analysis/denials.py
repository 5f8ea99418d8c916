"""The calls that a policy denied, or that the agent's permissions or a person refused."""

from collections.abc import Iterable

from msgspec import Struct

from curt.model.site import Site
from curt.model.timeline import RecordedCall


class Denial(Struct):
    """A call that a policy denied, or that the agent's permissions or a person refused."""

    n: int
    tool: str
    target: str
    rule: str | None  # None if no policy objected
    ran: bool  # in shadow mode, a denied call runs all the same


def denials_in(calls: Iterable[RecordedCall], site: Site) -> list[Denial]:
    """The denied calls. One that was malformed, or asked about and approved, does not count."""
    denials = []
    for call in calls:
        verdict = call.verdict
        is_denied = verdict is not None and verdict.action == "deny"
        if is_denied or (call.outcome == "refused" and not call.event.rejected):
            rule = verdict.rule if verdict and verdict.action in ("deny", "ask") else None
            ran = call.outcome in ("ok", "failed")
            denials.append(Denial(call.n, call.tool, call.target_in(site.shorten), rule, ran))
    return denials
