"""Judges recorded calls again: replay, explain and suggest."""
