"""curt: a flight recorder for coding agents. docs/python.md describes this interface.

Names load on first use, because every hook process imports this package.
"""

from curt.version import __version__

TYPE_CHECKING = False  # importing `typing` would be a fifth of a resident hook's run
if TYPE_CHECKING:
    from curt.audit.database import connect
    from curt.errors import CurtError, PolicyError
    from curt.jobs.diff import diff
    from curt.jobs.install import hook_settings
    from curt.jobs.replay import replay
    from curt.policy.gate import Gate, Verdict
    from curt.policy.load import load_policy
    from curt.policy.model import Policy
    from curt.policy.net import Net, Transition
    from curt.session import Session
    from curt.sources import read

__all__ = [
    "CurtError",
    "Gate",
    "Net",
    "Policy",
    "PolicyError",
    "Session",
    "Transition",
    "Verdict",
    "__version__",
    "connect",
    "diff",
    "hook_settings",
    "load_policy",
    "read",
    "replay",
]

_MODULES = {
    "CurtError": "errors",
    "Gate": "policy.gate",
    "Net": "policy.net",
    "Policy": "policy.model",
    "PolicyError": "errors",
    "Session": "session",
    "Transition": "policy.net",
    "Verdict": "policy.gate",
    "connect": "audit.database",
    "diff": "jobs.diff",
    "hook_settings": "jobs.install",
    "load_policy": "policy.load",
    "read": "sources",
    "replay": "jobs.replay",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'curt' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"curt.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
