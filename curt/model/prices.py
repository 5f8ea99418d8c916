"""What requests to a model cost at list prices, by the table that ships in `genai-prices`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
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
_LONGEST_NAME = 300

# Whose price list a spelling of a model's id belongs to. The first that lists the model is used.
_SPELLINGS = (
    (r"\w+/.*", "litellm"),  # a gateway's `provider/model`, priced as that provider's
    (r"[\w-]+/.*", "openrouter"),
    (r"arn:aws.*|[a-z-]+\.[a-z].*", "aws"),  # Bedrock's `us.anthropic.claude-...`
    (r".*@.*", "google"),  # Vertex's `claude-...@20250929`
    (r".*", None),  # the model's maker
)
# Fast modes that the library lacks for Anthropic itself, as multiples of the standard price.
# It has both as OpenRouter's `-fast` models, and Anthropic's page on fast mode gives that of 4.6.
_FAST_MULTIPLES = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}


class _Rates(NamedTuple):
    """Dollars for one request, and for one token of each kind."""

    request: float
    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float


# The library takes 0.2 ms to price a request, so it is asked once for each price list and tier.
_known_rates: dict[tuple[object, int], _Rates] = {}


class Cost(Struct, frozen=True):
    """What a session's requests cost."""

    usd: float | None  # without the unpriced models. None if no request has a price
    unpriced_models: list[str]


def table_version() -> str:
    """The version of the price table, found without loading it."""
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
    model, named_speed = _listing(usage.model or "")
    when = moment(usage.ts or started)
    if model is None or when is None or min(counts) < 0 or max(counts) > _MOST_TOKENS:
        return None
    sent = sum(counts) - usage.output_tokens
    if (found := _rates_at(model, when, usage.speed or named_speed, sent)) is None:
        return None
    fee, *rates = found
    usd = fee + fsum(count * rate for count, rate in zip(counts, rates, strict=True))
    return round(usd, 12) or None  # the table lists some models without any price


def priced_requests(session: Session) -> Iterator[tuple[Usage, float | None]]:
    """Each request with its cost, without those that a fork copied from its parent."""
    for usage in session.usage:
        if not usage.inherited:
            yield usage, request_cost(usage, session.started)


def session_cost(session: Session) -> Cost | None:
    """The session's cost. None if no usage was recorded, as when only the hook saw it."""
    requests = list(priced_requests(session))
    if not requests:
        return None
    known = [usd for _, usd in requests if usd is not None]
    unpriced = {_model_and_speed(usage) for usage, usd in requests if usd is None}
    return Cost(fsum(known) if known else None, sorted(unpriced))


def _model_and_speed(usage: Usage) -> str:
    return (usage.model or UNNAMED_MODEL) + (f" ({usage.speed})" if usage.speed else "")


@cache
def _listing(name: str) -> tuple["ModelInfo | None", str | None]:
    """The library's entry for a model's id, and the speed if the id asks for one."""
    name = name.lower().removesuffix("[1m]")  # Claude Code's mark for the long context window
    if len(name) > _LONGEST_NAME:
        return None, None
    while True:
        model = _listed_model(name)
        if name.endswith("-fast") and not (model and "fast" in model.id.lower()):
            model = _listed_model(name.removesuffix("-fast"))
            if model:
                return model, "fast"
        if model or "/" not in name:
            return model, None
        name = name.partition("/")[2]  # a gateway's prefix that the library does not know


def _listed_model(name: str) -> "ModelInfo | None":
    import genai_prices

    for spelling, provider in _SPELLINGS:
        if re.fullmatch(spelling, name):
            with suppress(LookupError):
                found = genai_prices.calc_price(genai_prices.Usage(), name, provider_id=provider)
                return found.model
    return None


def _rates_at(model: "ModelInfo", when: datetime, speed: str | None, sent: int) -> _Rates | None:
    """The model's rates at this time and speed, or None if that speed has no known price."""
    standard = model.get_prices(when)
    if speed is None or speed in model.id.lower():
        return _rates(standard, id(standard), sent)
    context = {"speed": speed, "service_tier": speed}  # Anthropic's word for it, and OpenAI's
    if vars(prices := model.get_prices(when, context)) != vars(standard):
        return _rates(prices, (id(standard), speed, when.date()), sent)
    if speed == "fast" and (multiple := _FAST_MULTIPLES.get(model.id)):
        return _Rates(*(rate * multiple for rate in _rates(standard, id(standard), sent)))
    return None


def _rates(prices: "ModelPrice", cache_key: object, sent: int) -> _Rates:
    """The rates of the tier that a request is in, which goes by all the tokens that it sent."""
    tiers = (tier for price in vars(prices).values() for tier in getattr(price, "tiers", ()))
    start = max((tier.start for tier in tiers if sent > tier.start), default=0)
    if (key := (cache_key, start)) not in _known_rates:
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
