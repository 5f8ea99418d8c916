"""One adapter for each agent turns its payloads and transcripts into events."""
