"""`curt doctor`: checks that recording works."""
