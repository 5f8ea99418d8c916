"""The `.curt` file, from bytes up: frames, the locked file, redaction and the store."""
