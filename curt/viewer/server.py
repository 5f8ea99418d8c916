"""The viewer's HTTP server. It is read-only, on loopback, and checks a token and the Host."""

import secrets
import socket
from collections.abc import Callable
from typing import NamedTuple

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Route

from curt.errors import CurtError, describe
from curt.report.pages import assets
from curt.viewer.answers import Answerer

_LOOPBACK = "127.0.0.1"
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self';"
    " img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",  # what is scrubbed or removed must not live on in a browser
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_MEDIA_TYPES = {"page.css": "text/css", "page.js": "text/javascript"}
_NO_TOKEN = "Open the whole address that `curt view` printed. It is new at each start.\n"


class Addresses(NamedTuple):
    """The URLs that open the viewer."""

    lasting: str
    once: str  # redirects to `lasting` one time, since other users can see a browser's arguments


def serve(answerer: Answerer, port: int, on_ready: Callable[[Addresses], None]) -> None:
    """Run until interrupted. Port 0 is any that is free."""
    start = answerer.first_page().removeprefix("./")
    # The token is in the path. A cookie would be sent to every other port of this machine too.
    token, ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = describe(error).partition(" (")[0]
        raise CurtError(f"cannot listen on port {port}: {cause}", "leave out --port") from None
    config = uvicorn.Config(
        _app(answerer, token, ticket, start),
        headers=[*_HEADERS.items()],
        lifespan="off",
        ws="none",
        log_level="critical",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    root = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
    addresses = Addresses(f"{root}/{token}/{start}", f"{root}/{ticket}")

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await super().startup(sockets)
            on_ready(addresses)  # not sooner: only now does Ctrl-C end it in good order

    with listener:
        Server(config).run([listener])


def _app(answerer: Answerer, token: str, ticket: str, start: str) -> Starlette:
    unused_tickets = [ticket]

    def answer(request: Request) -> Response:
        key, slash, page = request.path_params["path"].partition("/")
        if _is_same(key, token) and slash:
            return _page(answerer, page, request)
        if _is_same(key, token) or (_is_same(key, ticket) and _take(unused_tickets)):
            return RedirectResponse(f"/{token}/{start}")
        return PlainTextResponse(_NO_TOKEN, 403)

    # A site whose name is made to point at this machine still sends its own name.
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[_LOOPBACK, "localhost"])
    return Starlette(routes=[Route("/{path:path}", answer, methods=["GET"])], middleware=[hosts])


def _page(answerer: Answerer, page: str, request: Request) -> Response:
    if page in _MEDIA_TYPES:
        return Response(assets(is_served=True)[page], media_type=_MEDIA_TYPES[page])
    status, html = answerer.answer(page, request.query_params, request.headers.get("Curt-Version"))
    return Response(html, status, media_type="text/html")


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _take(tickets: list[str]) -> bool:
    try:
        return bool(tickets.pop())
    except IndexError:
        return False
