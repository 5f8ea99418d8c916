"""The hook protocol that Claude Code defined and Codex follows."""
