"""Claude Code's `permissions`, judged as the client judges them, surprises included."""
