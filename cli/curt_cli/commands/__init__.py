"""One module a command: parse the arguments, call the library, render the result.

Commands import their job when they run, so that none waits for another's libraries to load.
"""


class DeniedError(Exception):
    """A run is over, and a call was denied in it."""
