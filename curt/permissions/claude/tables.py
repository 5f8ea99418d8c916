"""How this package writes a long list of names."""


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())
