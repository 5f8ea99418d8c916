"""What a call does: the commands that it runs and the files that it touches."""
