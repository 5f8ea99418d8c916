"""`curt init` and `curt doctor`."""
