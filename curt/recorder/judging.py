"""The hook's judgement of one call, with or without a log to go by."""

import os
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from curt.actions.request import Request
from curt.agents.protocol import Hooks
from curt.agents.registry import AGENTS, settings_of
from curt.model import events
from curt.model.events import STRICTNESS, Call, Mode, Result
from curt.model.site import Site
from curt.policy.gate import Gate, Verdict
from curt.policy.load import load_policy_at, policy_files
from curt.policy.nets.net import as_text
from curt.policy.policy import Policy, Reading
from curt.policy.protection import PROTECTION, tampering
from curt.recorder.facts import follow, follow_actions
from curt.recorder.history import LiveGate
from curt.store.recording import Recording
from curt.store.store import Store
from curt.supervisor.channel import Run
from curt.version import __version__

_UNATTENDED: dict[events.Decision, events.Decision] = {"warn": "allow", "ask": "deny"}


class Ruling(Struct):
    """`markings` are those of the nets that had a say, after the call."""

    verdict: Verdict
    markings: str = ""


class Judge(Struct):
    rules: Sequence[str]
    mode: Mode
    hooks: Hooks
    store: Store
    environment: Mapping[str, str]
    run: Run | None = None

    def decide(self, log: Recording, raw: Call, root: str) -> Ruling:
        """Judge a call, and add both it and the verdict to the log."""
        policy = self._load(root)
        site = self._site(policy, root, Site.recorded(log.header))
        seen = _read_with_links(policy, raw, site)
        stored = log.add(raw)
        live = LiveGate(log, policy, self.mode, site, raw)
        reading = _as_stored(policy, seen, raw, stored, site)
        # An id that comes again with other actions is no repeat, and earns no earlier pass.
        if (earlier := live.earlier_verdict()) and earlier.names == reading.names:
            # The stored rewrite is redacted, so it must not be what runs.
            return Ruling(Verdict(earlier.action, earlier.rule, earlier.reason, reading.rewritten))
        verdict = self._protect(live.gate.assess(raw.id, reading).verdict, reading, root)
        before = len(log.added)
        if not live.has_policy:
            log.add(events.PolicyEvent(raw.ts, policy.hash, policy.sources, [*site.own_files]))
        self.record(log, raw, verdict, policy.hash, reading.names)
        live.remember(stored, reading, log.added[before:])
        touched = dict.fromkeys((step.rule, step.key) for step in reading.steps)
        markings = (
            f"{policy.rules[slot[0]].name} {as_text(live.gate.marking(slot))}" for slot in touched
        )
        return Ruling(verdict, "; ".join(markings))

    def record(
        self,
        log: Recording,
        call: Call,
        verdict: Verdict,
        policy: str,
        names: list[list[list[str]]],
    ) -> None:
        said = (verdict.action, verdict.rule, verdict.at, verdict.reason, names, verdict.input)
        log.add(events.VerdictEvent(call.ts, call.id, policy, self.mode, *said, __version__))
        if self.mode == "enforce" and self.hooks.ANSWERS[self.acted_on(verdict)] == "deny":
            # The client may say no more about it.
            log.add(
                Result(call.ts, call.id, "refused", verdict.reason or "", subagent=call.subagent)
            )

    def acted_on(self, verdict: Verdict) -> events.Decision:
        """In a supervised run there is nobody to ask."""
        return _UNATTENDED.get(verdict.action, verdict.action) if self.run else verdict.action

    def decide_blind(self, call: Call, root: str, cause: str) -> Verdict:
        """With no log, rules that keep no state still work. The others cannot be trusted."""
        policy = self._load(root)
        site = self._site(policy, root, Site.of(root, self.environment.get("HOME", "")))
        reading = _read_with_links(policy, call, site)
        for step in reading.steps:
            rule = policy.rules[step.rule]
            if rule.net.keeps_state and not rule.net.only_unlocks(step.label):
                reason = f"{rule.at}: this rule depends on the session's log. {cause}"
                return Verdict("deny", rule.name, reason, at=rule.at)
        return self._protect(Gate(policy).assess(call.id, reading).verdict, reading, root)

    def _load(self, root: str) -> Policy:
        return load_policy_at(root, self.rules, self.run.scopes if self.run else ())

    def _site(self, policy: Policy, root: str, site: Site) -> Site:
        own = (*policy_files(root, [rule for rule in self.rules if "." in rule]), self.store.root)
        return policy.placed_at(replace(site, own_files=own))

    def _protect(self, verdict: Verdict, reading: Reading, root: str) -> Verdict:
        if self.mode != "enforce" or STRICTNESS[verdict.action] >= STRICTNESS["ask"]:
            return verdict
        actions = (reading.raw or reading.request).actions
        own = self._own_files(root) if any("write" in action.names for action in actions) else ()
        why = tampering(actions, own, _real_path)
        return (
            replace(verdict, action="ask", rule=PROTECTION, reason=why, at=None) if why else verdict
        )

    def _own_files(self, root: str) -> list[str]:
        settings = (p for a in AGENTS for p in settings_of(a).guarded_files(root, self.environment))
        paths = [*policy_files(root, self.rules), self.store.root, *settings]
        return sorted({form(path) for path in paths for form in (os.path.abspath, _real_path)})


def _read_with_links(policy: Policy, call: Call, site: Site) -> Reading:
    """Note in the call where its paths, and the folders that they are measured against, lead."""
    reading = policy.read(Request.of(call, site))
    scopes = (site.resolve(p) for rule in policy.rules if rule.guard for p in rule.guard.paths)
    if links := follow_actions(reading.request.actions):
        call.links = links | follow([site.project, *scopes])
        return policy.read(Request.of(call, site))
    return reading


def _as_stored(policy: Policy, seen: Reading, raw: Call, stored: Call, site: Site) -> Reading:
    """The names come from the raw input. The state moves as it will for whoever reads the log."""
    if stored.input == raw.input:
        return seen
    kept = policy.read(Request.of(stored, site), seen.names)
    return replace(
        kept if kept.names == seen.names else seen, raw=seen.request, rewritten=seen.rewritten
    )


def _real_path(path: str) -> str:
    return path if "\0" in path else os.path.realpath(path)
