"""The values that every other package shares: events, sessions, sites and tools."""
