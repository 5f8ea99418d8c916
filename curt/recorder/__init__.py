"""The hook: takes one payload, appends its events to the log, and may reply."""
