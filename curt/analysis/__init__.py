"""The analysed session, and what it came to: files, commits, tests, denials and risks."""
