"""A project's tasks: package.json, Makefiles, just and mise.

Each module has a reader for a runner's words, and a finder that yields the commands of the tasks
that they name. A runner is never asked, since even `make -n` runs code from the project.
"""
