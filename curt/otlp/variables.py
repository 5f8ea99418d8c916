"""OpenTelemetry's environment variables. A value may be a secret, so no error repeats one."""

import os
import re
from urllib.parse import unquote

from curt.errors import CurtError
from curt.otlp.wire import Attributes

_HEADER_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"
_HEADER_VALUE = r"[\t -~]*"
_USUAL_TIMEOUT_MS = 10_000


def resource() -> Attributes:
    attributes: Attributes = {"service.name": "curt", **_pairs("OTEL_RESOURCE_ATTRIBUTES")}
    if name := _text("OTEL_SERVICE_NAME"):
        attributes["service.name"] = unquote(os.fsencode(name))
    return attributes


def headers() -> dict[str, str]:
    variable = _variable("HEADERS")
    pairs = _pairs(variable)
    for name, value in pairs.items():
        if not re.fullmatch(_HEADER_NAME, name) or not re.fullmatch(_HEADER_VALUE, value):
            raise CurtError(f"{variable} has a character that cannot be in a header")
    return pairs


def timeout_seconds() -> float | None:
    variable = _variable("TIMEOUT")
    text = _text(variable) or str(_USUAL_TIMEOUT_MS)
    if not re.fullmatch("[0-9]{1,10}", text):
        raise CurtError(f"{variable} must be a whole number of milliseconds")
    return int(text) / 1000 or None  # 0 stands for no limit


def wants_gzip() -> bool:
    variable = _variable("COMPRESSION")
    text = _text(variable).lower()
    if text not in ("", "none", "gzip"):
        raise CurtError(f"{variable} must be gzip or none")
    return text == "gzip"


def file_of(setting: str) -> str | None:
    return _text(_variable(setting)) or None


def _variable(setting: str) -> str:
    """The variable that counts for a setting: the one for traces, if it is set."""
    for_traces = f"OTEL_EXPORTER_OTLP_TRACES_{setting}"
    return for_traces if _text(for_traces) else f"OTEL_EXPORTER_OTLP_{setting}"


def _text(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _pairs(variable: str) -> dict[str, str]:
    """A list such as `team=shop,note=a%2Cb`."""
    pairs = {}
    for item in filter(str.strip, _text(variable).split(",")):
        name, equals, value = (unquote(os.fsencode(part.strip())) for part in item.partition("="))
        if not name or not equals:
            hint = "write NAME=VALUE,NAME=VALUE, with %2C for a comma in a value"
            raise CurtError(f"{variable} has an item that is not NAME=VALUE", hint)
        pairs[name] = value
    return pairs
