"""SQL across sessions: the tables, their cache and the audits."""
