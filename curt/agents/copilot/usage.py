"""Each model request's tokens once, however the version in use reports them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from curt.agents.content import counts_of
from curt.model.events import Usage
from curt.support.codec import Json, object_of, text_of

_FIELDS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


class UsageCounter:
    """Newer versions record each request. Older ones give only the output tokens of each
    message, and then the totals at shutdown."""

    def __init__(self) -> None:
        self._has_records = False  # since the client last started
        self._counted: defaultdict[str, Counter[str]] = defaultdict(Counter)  # by model
        self._counted_earlier: dict[str, Counter[str]] = {}  # before it last started

    def restart(self) -> None:
        self._has_records = False
        self._counted_earlier = {model: tokens.copy() for model, tokens in self._counted.items()}

    def record(self, usage: Json, id: str, ts: int) -> Iterator[Usage]:
        self._has_records = True
        return self._count(_tokens(usage), id, text_of(usage.get("model")), ts)

    def message(self, message: Json, id: str, model: str, ts: int) -> Iterator[Usage]:
        if not self._has_records:
            yield from self._count(_tokens(message), id, model, ts)

    def totals(self, by_model: Json, id: str, ts: int) -> Iterator[Usage]:
        """What the totals have beyond the tokens that are counted already."""
        if self._has_records:
            return
        for model, metrics in by_model.items():
            total = _tokens(object_of(metrics).get("usage"))
            if not total >= self._counted[model]:  # so it began again from zero on resuming
                total += self._counted_earlier.get(model, Counter())
            yield from self._count(total - self._counted[model], f"{id}-{model}", model, ts)

    def _count(self, tokens: Counter[str], id: str, model: str, ts: int) -> Iterator[Usage]:
        """Copilot's input includes what was read from the cache, and written to it."""
        if tokens:
            self._counted[model] += tokens
            sent, received, read, written = (tokens[name] for name in _FIELDS)
            fresh = max(sent - read - written, 0)
            yield Usage(ts, id, model or None, fresh, received, read, written)


def _tokens(usage: object) -> Counter[str]:
    return +Counter(dict(zip(_FIELDS, counts_of(usage, *_FIELDS), strict=True)))
