"""Post batches to an OTLP/HTTP receiver."""

import gzip
import re
import ssl
import time
from collections.abc import Iterable
from http.client import HTTPException, responses
from typing import NamedTuple
from urllib import request
from urllib.error import URLError
from urllib.parse import SplitResult, urlsplit

from curt.errors import CurtError, describe
from curt.otlp import variables
from curt.otlp.wire import Batch
from curt.report.wording import count, opening, safe
from curt.sources.selection import Report
from curt.support.codec import Json, object_of, parse_json, text_of
from curt.version import __version__

_BUSY = (429, 502, 503, 504)  # the statuses after which OTLP has a client try again
_PAUSES = (1, 4)  # seconds before each further try, unless the receiver says how long
_LONGEST_PAUSE = 60
_ANSWER_BYTES = 64 * 1024
_CHECK_HEADERS = "check the credentials in OTEL_EXPORTER_OTLP_HEADERS"
_CHECK_URL = "give the URL for OTLP over HTTP, whose port is usually 4318 and path /v1/traces"
_HINTS = {401: _CHECK_HEADERS, 403: _CHECK_HEADERS, 404: _CHECK_URL, 405: _CHECK_URL}


class _Answer(NamedTuple):
    status: int
    fields: Json | None  # None if its body is neither empty nor a JSON object
    retry_after: str


class Endpoint:
    """A receiver. Its URL and the variables are checked at once, before any session is read."""

    def __init__(self, url: str) -> None:
        parts = _parse(url)
        self.name = parts._replace(query="").geturl()  # a query may hold a key
        self._url = parts.geturl()
        self._headers = variables.headers()
        self._timeout = variables.timeout_seconds()
        self._wants_gzip = variables.wants_gzip()
        self._private = [*self._headers.values(), parts.query]
        # With only these handlers, no redirect is followed.
        self._opener = request.OpenerDirector()
        self._opener.add_handler(request.ProxyHandler())
        self._opener.add_handler(request.UnknownHandler())
        self._opener.add_handler(request.HTTPHandler())
        self._opener.add_handler(request.HTTPSHandler(context=_tls_context()))

    def send(self, batches: Iterable[Batch], report: Report) -> int:
        """Send them in order, and count the spans. The first that is not accepted is an error."""
        accepted = 0
        for batch in batches:
            try:
                rejected, remark = self._deliver(batch)
                accepted += max(batch.spans - rejected, 0)
                if rejected:
                    raise CurtError(f"it rejected {rejected:,} of {batch.spans:,} spans{remark}")
            except CurtError as error:
                raise CurtError(
                    f"sending to {self.name} failed: {error.message}. "
                    f"It had accepted {count(accepted, 'span')}",
                    error.hint or "the ids stay the same, so you can send everything again",
                ) from None
            if remark:
                report(f"the receiver warns{remark}")
        return accepted

    def _deliver(self, batch: Batch) -> tuple[int, str]:
        """The number of spans that the receiver rejected, and what it said."""
        status, fields, _ = self._post_patiently(batch.body)
        answered = f"it answered {status} {responses.get(status, '')}".rstrip()
        if 300 <= status < 400:
            raise CurtError(answered, "curt follows no redirect: give the final URL")
        if status in _HINTS:  # its words are left out, since they may describe the credentials
            raise CurtError(answered, _HINTS[status])
        if not 200 <= status < 300:
            raise CurtError(answered + self._remark(object_of(fields).get("message")))
        partial = object_of(object_of(fields).get("partialSuccess"))
        rejected = str(partial.get("rejectedSpans") or 0)
        if fields is None or not re.fullmatch("[0-9]{1,19}", rejected):
            raise CurtError(f"{answered}, but not in OTLP's JSON", _CHECK_URL)
        return int(rejected), self._remark(partial.get("errorMessage"))

    def _post_patiently(self, body: bytes) -> _Answer:
        answer = self._post(body)
        for pause in _PAUSES:
            if re.fullmatch("[0-9]{1,9}", answer.retry_after):
                pause = int(answer.retry_after)
            if answer.status not in _BUSY or pause > _LONGEST_PAUSE:
                break
            time.sleep(pause)
            answer = self._post(body)
        return answer

    def _post(self, body: bytes) -> _Answer:
        headers = {"User-Agent": f"curt/{__version__}", **self._headers}
        post = request.Request(self._url, body, headers)
        post.add_header("Content-Type", "application/json")
        if self._wants_gzip:
            post.data = gzip.compress(body, compresslevel=6)
            post.add_header("Content-Encoding", "gzip")
        try:
            with self._opener.open(post, timeout=self._timeout) as response:
                fields = _fields(response.read(_ANSWER_BYTES))
                return _Answer(response.status, fields, response.headers.get("Retry-After", ""))
        except OSError as error:
            cause = error.reason if isinstance(error, URLError) else error
            if isinstance(cause, TimeoutError):
                raise CurtError("it did not answer in time, but may have the last batch") from None
            words = describe(cause) if isinstance(cause, OSError) else str(cause)
            raise CurtError(
                words, _CHECK_URL if isinstance(cause, ConnectionError) else None
            ) from None
        except HTTPException:
            raise CurtError("its answer is not HTTP", _CHECK_URL) from None

    def _remark(self, message: object) -> str:
        """The receiver's own words, without any of a header's that it repeats."""
        text = text_of(message)
        words = re.findall(r"[A-Za-z0-9]+", " ".join(self._private))
        if words:
            longest_first = sorted(words, key=len, reverse=True)
            text = re.sub("|".join(longest_first), "*", text, flags=re.IGNORECASE)
        return f" ({safe(opening(text, 300))})" if text.strip() else ""


def _parse(url: str) -> SplitResult:
    """The URL to post to. It may hold a secret, so no error repeats it."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.port != 0
        is_valid = is_valid and bool((parts.hostname or "").encode("idna"))
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch("[!-~]+", url):
        raise CurtError("--endpoint must be an http or https URL", "such as http://localhost:4318")
    if "@" in parts.netloc:
        raise CurtError("--endpoint takes no password", "use OTEL_EXPORTER_OTLP_HEADERS")
    return parts._replace(path=parts.path if parts.path.strip("/") else "/v1/traces", fragment="")


def _tls_context() -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=variables.file_of("CERTIFICATE"))
        if certificate := variables.file_of("CLIENT_CERTIFICATE"):
            context.load_cert_chain(certificate, variables.file_of("CLIENT_KEY"))
    except OSError as error:
        problem = "a certificate or key that OTEL_EXPORTER_OTLP_* names cannot be read"
        raise CurtError(f"{problem}: {describe(error)}") from None
    return context


def _fields(body: bytes) -> Json | None:
    try:
        value = parse_json(body.strip() or b"{}")
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
