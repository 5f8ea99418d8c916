"""`curt suggest --for claude-code`: allow entries that save prompts, and are safe to add."""
