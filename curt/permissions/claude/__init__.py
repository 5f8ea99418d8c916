"""Claude Code's `permissions`, judged as the client judges them, surprises included."""


def names(text: str) -> frozenset[str]:
    """The words of a text as a set, for writing long tables of names."""
    return frozenset(text.split())
