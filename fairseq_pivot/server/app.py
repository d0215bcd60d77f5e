"""The API, the page and the guards as one application, and running it."""

import logging
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException

from fairseq_pivot.errors import PivotError
from fairseq_pivot.server.api import Api
from fairseq_pivot.server.directions import Directions
from fairseq_pivot.server.guards import Guard, error_response
from fairseq_pivot.server.settings import Settings, is_loopback

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/corrections.js": ("corrections.js", "text/javascript"),
}
_SECONDS_TO_FINISH = 5  # for requests in progress, once the server is told to stop


def create_app(directions: Directions, settings: Settings, workers: int) -> FastAPI:
    app = FastAPI(
        openapi_url=None,  # its pages load scripts from another host
        # These would record query strings and error messages, which hold text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={PivotError: _refuse, HTTPException: _refuse},
    )
    Api(directions, settings, workers).add_routes(app.router)
    for path, (name, media_type) in _PAGE.items():
        app.router.add_api_route(path, _page_file(name, media_type))
    if settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
        )
    app.add_middleware(Guard, settings=settings)
    return app


def listen(settings: Settings) -> socket.socket:
    """Take the port. Requests wait there until the server runs."""
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
        listener = socket.create_server(address, family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "") or "not a host's name"
        raise PivotError(
            f"cannot listen on {settings.host}, port {settings.port}: {cause.split(' (')[0]}. "
            "Choose another --host or --port."
        ) from error
    # Or an answer's body would wait 40 ms for the client to acknowledge its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def create_server(directions: Directions, settings: Settings, workers: int) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(directions, settings, workers),
        # httptools is faster, but only h11 limits the size of a request's headers.
        http="auto" if is_loopback(settings.host) else "h11",
        ws="none",
        lifespan="off",
        access_log=False,  # a query string may hold text and the key
        log_config=None,
        server_header=False,
        timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


def run(server: uvicorn.Server, listener: socket.socket) -> None:
    """Serve until a signal comes, as all that this process does."""
    # What these log is about one client's request, and may quote it.
    for name in ("asyncio", "fairseq_pivot.documents", "python_multipart", "uvicorn"):
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    # uvicorn passes the signal on when it has stopped. Dying of it would leave uploads on the disk.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server.run([listener])


async def _refuse(request: Request, error: Any) -> Response:
    if isinstance(error, HTTPException):
        return error_response(error.status_code, error.detail, error.headers)
    return error_response(400, str(error))


def _page_file(name: str, media_type: str) -> Callable[[], Awaitable[Response]]:
    content = (files("fairseq_pivot.server") / "page" / name).read_bytes()

    async def answer() -> Response:
        return Response(content, media_type=media_type)

    return answer
