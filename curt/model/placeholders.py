"""What stands in recorded text where a secret was: its kind, and its keyed hash."""

PLACEHOLDER_PREFIX = "REDACTED-"
PLACEHOLDER = PLACEHOLDER_PREFIX + r"([a-z-]{1,30}?)-([0-9a-f]{12})"
