"""A command line to the commands that it runs and the files that they touch."""
