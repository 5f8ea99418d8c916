"""The hook's answer to a client that it cannot record. Nothing of that session is stored."""

from curt.agents.unsupported import CLIENT, UnsupportedEvent
from curt.errors import PolicyError
from curt.model.profiles import project_named_by
from curt.policy.verdict import Verdict
from curt.recorder.options import Context, HookOptions
from curt.recorder.reply import Reply, failure_reason
from curt.support.codec import to_json


def answer_unsupported(
    event: UnsupportedEvent, options: HookOptions, context: Context, is_whole: bool
) -> Reply:
    """Judge a call if the entry enforces. The status is 0, since any other blocks Copilot."""
    if not (options.enforces and event.is_call):
        return Reply()
    limit = (
        f"{CLIENT} is not supported, so this call is not recorded. It was judged as the"
        " first of a session, and by its tool's name alone unless it is a shell or file call."
    )
    if not is_whole:
        return Reply(to_json(event.denial("curt: this call is too large to judge.")))
    try:
        verdict = _judge_alone(event, options, context)
    except Exception as error:
        verdict = Verdict("deny", reason=failure_reason(error))
    reason = " ".join(filter(None, ["curt:", verdict.reason, limit]))
    if verdict.input is not None:
        reply = event.denial(f"curt: the policy rewrites this call, which it cannot here. {limit}")
    elif verdict.action in ("warn", "ask"):
        reply = event.question(reason)
    elif verdict.action == "allow":
        reply = event.warning(reason)
    else:
        reply = event.denial(reason)
    return Reply(to_json(reply), f"{reason}\n")


def _judge_alone(event: UnsupportedEvent, options: HookOptions, context: Context) -> Verdict:
    from curt.actions.request import Request
    from curt.model.site import Site
    from curt.policy.gate import Gate
    from curt.policy.load import load_policy_at
    from curt.recorder.policies import MAY_MEND, could_mend
    from curt.recorder.project import policy_root, project_of
    from curt.support.checkouts import branch_at

    environment, call = context.environment, event.call()
    start = project_named_by(environment) or event.folder or context.folder
    project = project_of(start, options.rules, environment)
    site = Site.of(project, environment.get("HOME", ""), context.platform)
    try:
        policy = load_policy_at(policy_root(project, options.rules, environment), options.rules)
    except PolicyError as error:
        if could_mend(Request.of(call, site), options.rules):
            return Verdict("ask", reason=f"{MAY_MEND} {error}")
        raise
    call.branch = branch_at(call.cwd)
    return Gate.at(policy.placed_at(site), policy).feed(call).verdict
