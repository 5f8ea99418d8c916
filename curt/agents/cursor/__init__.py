"""Cursor. It is written from its documents and from published payloads, and was never run."""
