"""The disk before a call: which work git does not hold, whose it is, and what is lost."""
