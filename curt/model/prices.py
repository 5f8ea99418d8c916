"""What requests to a model cost at list prices, by the table that ships in `genai-prices`."""

from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from math import fsum
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from curt.model.events import Usage
from curt.model.session import Session
from curt.model.summary import moment

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

UNNAMED_MODEL = "(unnamed)"
_MOST_TOKENS = 10**15  # a larger count is damage


class _Rates(NamedTuple):
    """Dollars for one request, and for one token of each kind."""

    request: float
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


# The library takes 0.2 ms to price a request, so it is asked once for each price list and tier.
_known_rates: dict[tuple[int, int], _Rates] = {}


class Cost(Struct, frozen=True):
    """`usd` leaves out the requests to `unpriced_models`, and is None if no request has a price."""

    usd: float | None
    unpriced_models: list[str]


def table_version() -> str:
    """Which prices these are. Asking does not load them."""
    from importlib.metadata import version

    return version("genai-prices")


def request_cost(usage: Usage, started: int = 0) -> float | None:
    """Dollars at the prices of the request's own time, or of `started`. None if it has no price."""
    brief_writes = usage.cache_write_tokens - usage.cache_write_1h_tokens
    counts = (
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_read_tokens,
        brief_writes,
        usage.cache_write_1h_tokens,
    )
    if not any(counts):
        return 0.0
    model, when = _listed_model(usage.model or ""), moment(usage.ts or started)
    if model is None or when is None or min(counts) < 0 or max(counts) > _MOST_TOKENS:
        return None
    fee, *rates = _rates(model.get_prices(when), sent=sum(counts) - usage.output_tokens)
    usd = fee + fsum(count * rate for count, rate in zip(counts, rates, strict=True))
    return round(usd, 12) or None  # the table lists some models without any price


def priced_requests(session: Session) -> Iterator[tuple[Usage, float | None]]:
    """Each request with its cost, without those that a fork copied from its parent."""
    for usage in session.usage:
        if not usage.inherited:
            yield usage, request_cost(usage, session.started)


def session_cost(session: Session) -> Cost | None:
    """None if no usage was recorded, as in a session that only the hook saw."""
    requests = list(priced_requests(session))
    if not requests:
        return None
    known = [usd for _, usd in requests if usd is not None]
    unpriced = {usage.model or UNNAMED_MODEL for usage, usd in requests if usd is None}
    return Cost(fsum(known) if known else None, sorted(unpriced))


@cache
def _listed_model(name: str) -> "ModelInfo | None":
    import genai_prices

    try:
        return genai_prices.calc_price(genai_prices.Usage(), name).model
    except LookupError:
        return None


def _rates(prices: "ModelPrice", sent: int) -> _Rates:
    """The rates of the tier that a request is in, which goes by all the tokens that it sent."""
    tiers = (tier for price in vars(prices).values() for tier in getattr(price, "tiers", ()))
    start = max((tier.start for tier in tiers if sent > tier.start), default=0)
    if (key := (id(prices), start)) not in _known_rates:
        _known_rates[key] = _ask_for_rates(prices, sent=start + 1)
    return _known_rates[key]


def _ask_for_rates(prices: "ModelPrice", sent: int) -> _Rates:
    """Price requests that each send one kind of token. Its input count includes cached tokens."""
    import genai_prices

    fee = prices.calc_price(genai_prices.Usage())["total_price"]

    def price(**tokens: int) -> Decimal:
        usage = genai_prices.Usage(input_tokens=sent, **tokens)
        return prices.calc_price(usage)["total_price"] - fee

    return _Rates(
        request=float(fee),
        input=float(price() / sent),
        output=float(price(output_tokens=1) - price()),
        cache_read=float(price(cache_read_tokens=sent) / sent),
        cache_write=float(price(cache_write_tokens=sent) / sent),
        cache_write_1h=float(price(cache_write_tokens=sent, cache_write_1h_tokens=sent) / sent),
    )
