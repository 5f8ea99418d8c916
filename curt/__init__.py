"""curt: a flight recorder for coding agents. docs/reference/python.md describes this interface.

Names load on first use, because every hook process imports this package.
"""

from curt.version import __version__

TYPE_CHECKING = False  # importing `typing` would be a fifth of a resident hook's run
if TYPE_CHECKING:
    from curt.auditor.database import connect
    from curt.differ.diff import diff
    from curt.errors import CurtError, PolicyError
    from curt.model.session import Session
    from curt.permissions.load import load_policy
    from curt.policy.nets.net import Net, Transition
    from curt.policy.policy import Policy
    from curt.policy.verdict import Verdict
    from curt.replayer.gate import Gate
    from curt.replayer.replay import replay
    from curt.setup.install import hook_settings
    from curt.sources.selection import read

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
    "Gate": "replayer.gate",
    "Net": "policy.nets.net",
    "Policy": "policy.policy",
    "PolicyError": "errors",
    "Session": "model.session",
    "Transition": "policy.nets.net",
    "Verdict": "policy.verdict",
    "connect": "auditor.database",
    "diff": "differ.diff",
    "hook_settings": "setup.install",
    "load_policy": "permissions.load",
    "read": "sources.selection",
    "replay": "replayer.replay",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'curt' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"curt.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
