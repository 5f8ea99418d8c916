"""SQL across sessions."""
