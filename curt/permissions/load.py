"""Loads anything that `--rules` can name: curt's policy files, a client's rules, or a hook."""

import copyreg
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import cast

from curt.errors import CurtError, wrong_type
from curt.model.events import PolicySource
from curt.permissions.policy import ClientRules, MixedPolicy
from curt.permissions.registry import rules_of
from curt.policy.file import HOOK, PolicyFile
from curt.policy.load import (
    AGENT_OF_KIND,
    compile_enforceable,
    compile_net,
    compile_source,
    hook_named,
    names_a_client,
    read_source_or_revision,
)
from curt.policy.nets.net import Net
from curt.policy.policy import Policy

PolicyPart = str | os.PathLike[str] | Net
GivenPolicy = Policy | PolicyPart | Iterable[PolicyPart]

_PART_TYPES = "a path, a built-in policy's name or a Net"


def load_policy(*sources: PolicyPart) -> Policy:
    """Load policy files, built-in policies and `Net`s. A call must satisfy all of them.

    The string `hook:COMMAND` is a hook of your own, which `replay` and `Gate` will run.
    The string `REV:PATH` is a file as git has it at that revision.
    """
    parts: list[PolicySource | Net] = []
    for source in sources:
        if not isinstance(source, str | os.PathLike | Net):
            raise wrong_type("each part of a policy", _PART_TYPES, source)
        parts += [source] if isinstance(source, Net) else read_for_review(source)
    written = [part for part in parts if isinstance(part, PolicySource) and part.kind == "pr"]
    if len(written) == len(parts):
        return compile_enforceable(tuple(written))  # cached, so forked workers find it compiled
    return _policy_of(parts)


def policy_from(given: GivenPolicy, parameter: str) -> Policy:
    """The policy that a function of the library was given. `parameter` is its name in an error."""
    if isinstance(given, Policy):
        return given
    if isinstance(given, str | os.PathLike | Net):
        return load_policy(given)
    if not isinstance(given, Iterable) or isinstance(given, bytes | Mapping):
        raise wrong_type(parameter, f"a Policy, or {_PART_TYPES}, or a list of those", given)
    if not (parts := list(given)):
        raise CurtError(f"{parameter} names no policy")
    return load_policy(*parts)


def read_for_review(name: str | os.PathLike[str]) -> list[PolicySource]:
    """Read the sources that one name stands for.

    A client's name stands for all of its files that are in force in the working folder.
    """
    if hook := hook_named(name):
        return [hook]
    if names_a_client(name):
        return rules_of(os.fspath(name)).in_force(os.getcwd(), os.environ)
    return [read_source_or_revision(name)]


@lru_cache(maxsize=8)
def compile_sources(sources: tuple[PolicySource, ...]) -> Policy:
    return _policy_of(sources)


# A worker process is sent a policy's text, and compiles it once.
copyreg.pickle(
    cast(type[Policy], MixedPolicy), lambda policy: (compile_sources, (tuple(policy.sources),))
)


def pooled_by_client(sources: Sequence[PolicySource]) -> list[ClientRules]:
    """The files of each client, as one. Other sources are left out."""
    pooled = []
    for kind, agent in AGENT_OF_KIND.items():
        if pool := [source for source in dict.fromkeys(sources) if source.kind == kind]:
            pooled.append(rules_of(agent).compile_rules(pool))
    return pooled


def _policy_of(parts: Sequence[PolicySource | Net]) -> Policy:
    """Compile the parts into one policy. Clients' rules go last, and the rest keep their order."""
    files: list[PolicyFile] = []
    for part in parts:
        if isinstance(part, Net):
            files.append(compile_net(part))
        elif part.kind == HOOK:
            from curt.permissions.hooks import HookRules  # slow to import

            files.append(HookRules(part))
        elif part.kind not in AGENT_OF_KIND:
            files.append(compile_source(part))
    files += pooled_by_client([part for part in parts if isinstance(part, PolicySource)])
    is_mixed = any(isinstance(file, ClientRules) for file in files)
    return MixedPolicy(files) if is_mixed else Policy(files)
