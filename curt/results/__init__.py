"""What a session came to: its files, commits, tests, denials and risks."""
