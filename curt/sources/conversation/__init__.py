"""The published `.curt` conversation standard: one JSON object for one conversation."""
