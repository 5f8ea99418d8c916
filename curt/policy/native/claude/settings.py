# MOVED  # ruff: noqa
from curt.permissions.claude.rules import KIND as KIND
from curt.permissions.claude.rules import ClaudeSettings as ClaudeSettings
from curt.model.events import PolicySource
from curt.policy.foreign import client_kind


def is_settings(text: str) -> bool:
    return client_kind(PolicySource("", "json", text), "", b"") == KIND
