"""One module for each command: parse the arguments, call the library, render the result.

Commands import the library when they run, so that `--help` does not wait for it to load.
"""


class DeniedError(Exception):
    """Ends a `curt run` in which a call was denied."""
