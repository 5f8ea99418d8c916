"""Gemini CLI: its hooks, its settings and its chat files."""
