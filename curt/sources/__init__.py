"""Getting sessions from files and names, and into and out of the store."""
