"""From what a user names to sessions: locate, import, merge and export."""
