"""Codex's `prefix_rule` files, as version 0.177.3 reads them."""
