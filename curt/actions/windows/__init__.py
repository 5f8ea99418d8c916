"""PowerShell and cmd, read into the same actions as the shell.

Their control flow becomes the shell's tree, so one interpreter keeps the state and the proofs.
A cmdlet or a built-in command counts as itself, and as the POSIX command that does the same.
"""
