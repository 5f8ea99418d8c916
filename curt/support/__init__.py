"""The few helpers that no library gives."""
