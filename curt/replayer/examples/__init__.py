"""`curt check --try` and `--test`: judge calls that a person wrote down. Nothing is executed."""
