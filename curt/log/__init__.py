"""The `.curt` file: frames, and reading, appending to and following one log."""
