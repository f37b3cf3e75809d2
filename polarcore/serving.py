"""Serving the product's local pages: on loopback unless told otherwise, and closed to other web sites and users."""

import contextlib
import errno
import ipaddress
import secrets
import socket
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.routing import Mount, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from polarcore.errors import PolarcoreError

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 1_000_000
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; media-src 'self' blob:; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(host: str = LOOPBACK) -> FastAPI:
    """An empty app for `serve` on `host`. Its pages must load scripts and styles from files, not inline."""
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        response = _refusal(request, host) or await respond(request)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app


def mount_static(app: FastAPI, package: str) -> None:
    """Serve a package's `static/` folder under /static, and behind it the files that all our pages share."""
    app.mount("/static", StaticFiles(packages=[(package, "static"), ("polarcore.analysis", "static")]))


def serve(
    app: FastAPI, announce: Callable[[str], None], *, port: int, host: str = LOOPBACK, secret: bool = True
) -> None:
    """Serve until interrupted. `announce` gets "http://HOST:PORT/SECRET" once it is open; port 0 takes any free one.

    The secret is new at every start, so pages must use relative addresses. Only an app whose own links are secrets
    may do without it.
    """
    root = f"/{secrets.token_hex(16)}" if secret else ""
    served = _below(root, app) if secret else app
    try:
        listener = socket.create_server((host, port))
    except (OSError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            cause = f"port {port} is in use, perhaps by this same command in another terminal"
            raise PolarcoreError(f"{cause}. Stop that, or choose another with --port") from None
        raise PolarcoreError(f"cannot listen on {host}, port {port}: {error}") from None
    with listener, contextlib.suppress(KeyboardInterrupt):
        bound, port = listener.getsockname()
        announce(f"http://{socket.gethostname() if bound == '0.0.0.0' else host}:{port}{root}")
        config = uvicorn.Config(
            served, log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=2
        )
        uvicorn.Server(config).run([listener])


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach `host`."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _below(root: str, app: ASGIApp) -> ASGIApp:
    # In the path and not in a cookie, which browsers would also send to other users' ports on this machine.
    mounted = Router([Mount(root, app)])
    refusal = PlainTextResponse("Open the whole address that the command printed. It is new at every start.", 403)

    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        allowed = secrets.compare_digest(scope["raw_path"][: len(root)], root.encode())
        return await (mounted if allowed else refusal)(scope, receive, send)

    return gate


def _refusal(request: Request, host: str) -> Response | None:
    # A web site can point its own name at loopback, or post to us from its page; both show in the headers.
    named = request.headers.get("host", "")
    if is_loopback(host) and not is_loopback(named.split(":")[0]):
        return PlainTextResponse("This page is served to this computer only.", 400)
    if request.headers.get("origin", f"//{named}").partition("//")[2] != named:
        return PlainTextResponse("Requests from other sites are refused.", 403)
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
        return PlainTextResponse(f"A request must state its length, at most {MAX_REQUEST_BYTES} bytes.", 413)
    return None
