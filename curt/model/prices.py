"""What requests to a model cost at list prices, by the table that ships in `genai-prices`."""

from collections.abc import Iterator
from datetime import UTC, datetime
from math import fsum

from msgspec import Struct

from curt.model.events import Usage
from curt.model.session import Session

UNNAMED_MODEL = "(unnamed)"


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
        moment = datetime.fromtimestamp((usage.ts or started) / 1000, UTC)
        price = genai_prices.calc_price(tokens, usage.model or "", genai_request_timestamp=moment)
    except (LookupError, ValueError, OverflowError):  # no such model, or impossible numbers
        return None
    return float(price.total_price) or None  # the table lists some models without any price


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
