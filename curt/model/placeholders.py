"""What stands in recorded text where a secret was: its kind, and its keyed hash."""

PLACEHOLDER_PREFIX = "REDACTED-"
PLACEHOLDER = PLACEHOLDER_PREFIX + r"([a-z-]{1,30}?)-([0-9a-f]{12})"
NOT_KEPT = "[curt kept no output"  # begins what stands for an output, in a store that keeps none
