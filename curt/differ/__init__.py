"""Aligns two sessions and compares their calls."""
