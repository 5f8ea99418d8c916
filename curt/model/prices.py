"""What requests to a model cost at list prices, by the table that ships in `genai-prices`."""

from collections.abc import Hashable, Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from math import fsum
from operator import attrgetter
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from curt.model.events import Usage
from curt.model.session import Session
from curt.model.summary import moment

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

UNNAMED_MODEL = "(unnamed)"

_COUNTS = [name for name in Usage.__struct_fields__ if name.endswith("_tokens")]
_counts = attrgetter(*_COUNTS)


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
    import genai_prices

    sent = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    if not sent and not usage.output_tokens:
        return 0.0
    try:
        tokens = genai_prices.Usage(
            input_tokens=sent,  # its count includes the cached tokens, and ours does not
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cache_write_tokens=usage.cache_write_tokens,
            cache_write_1h_tokens=usage.cache_write_1h_tokens,
        )
        when = datetime.fromtimestamp((usage.ts or started) / 1000, UTC)
        price = genai_prices.calc_price(tokens, usage.model or "", genai_request_timestamp=when)
    except (LookupError, ValueError, OverflowError):  # no such model, or impossible numbers
        return None
    return float(price.total_price) or None  # the table lists some models without any price


def priced_requests(session: Session) -> Iterator[tuple[Usage, float | None]]:
    """Each request with its cost, without those that a fork copied from its parent."""
    for usage in session.usage:
        if not usage.inherited:
            yield usage, request_cost(usage, session.started)


def session_cost(session: Session) -> Cost | None:
    """None if no usage was recorded, as in a session that only the hook saw.

    Pricing a request is slow. At one tariff the cost is linear, so each is priced by its mean.
    """
    groups: dict[tuple[str | None, Hashable], list[Usage]] = {}
    for usage in session.usage:
        if not usage.inherited:
            groups.setdefault((usage.model, _tariff(usage, session.started)), []).append(usage)
    if not groups:
        return None
    known = []
    unpriced = set()
    for (model, _), requests in groups.items():
        usd = request_cost(_mean(requests), session.started)
        if usd is None:
            unpriced.add(model or UNNAMED_MODEL)
        else:
            known.append(usd * len(requests))
    return Cost(fsum(known) if known else None, sorted(unpriced))


def _tariff(usage: Usage, started: int) -> Hashable:
    """What a model's requests share if they pay the same rates: the prices then, and the tier."""
    counts = _counts(usage)
    is_sound = min(counts) >= 0 and usage.cache_write_1h_tokens <= usage.cache_write_tokens
    when = moment(usage.ts or started)
    if not (is_sound and any(counts) and when):
        return object()  # it is priced alone
    if (model := _listed_model(usage.model or "")) is None:
        return None
    prices = model.get_prices(when)
    sent = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens
    tiers = (tier for price in vars(prices).values() for tier in getattr(price, "tiers", ()))
    return id(prices), sum(sent > tier.start for tier in tiers)


@cache
def _listed_model(name: str) -> "ModelInfo | None":
    import genai_prices

    try:
        return genai_prices.calc_price(genai_prices.Usage(), name).model
    except LookupError:
        return None


def _mean(requests: list[Usage]) -> Usage:
    """In millionths of a token, rounded down so that it stays in its tier."""
    totals = map(sum, zip(*map(_counts, requests), strict=True))
    means = (Decimal(total * 10**6 // len(requests)).scaleb(-6) for total in totals)
    return replace(requests[0], **dict(zip(_COUNTS, means, strict=True)))
