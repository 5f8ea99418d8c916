"""GitHub Copilot CLI: its hooks, its history and its settings."""
