"""What stands before every route: who may ask, how much, and what a failure gives away."""

import asyncio
import logging
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from anyio import move_on_after
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fairseq_pivot.server.settings import Settings, host_name, is_loopback

logger = logging.getLogger(__name__)

_SECONDS_TO_DISCARD = 5
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (
        b"content-security-policy",
        b"default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
        b"frame-ancestors 'none'",
    ),
]


def error_response(
    status: int, message: str, headers: Mapping[str, str] | None = None
) -> JSONResponse:
    """An error in LibreTranslate's shape."""
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status, headers)


class Places:
    """Counts the requests in progress, and refuses one that is too many."""

    def __init__(self, count: int, what: str) -> None:
        self._free = count
        self._refusal = f"The server is busy with {count} {what}. Try again in a moment."

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._free:
            raise HTTPException(429, self._refusal, {"Retry-After": "1"})
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1


class Guard:
    """Middleware that refuses foreign and oversized requests, and keeps text out of the log.

    Any web page can make its visitor's browser call a port on their machine, directly or by
    pointing its own name there. The first shows in `Origin`, and the second in `Host`.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._hosts = set(map(host_name, settings.allowed_hosts))
        self._checks_host = is_loopback(settings.host) or bool(self._hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        has_answered = False

        async def send_with_headers(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            headers = Headers(scope=scope)
            self._check_caller(headers)
            limited = self._limited(receive, headers, scope)
        except HTTPException as error:
            await _refuse_unread(error, receive, send_with_headers)
            return
        try:
            await self._app(scope, limited, send_with_headers)
            return
        except ClientDisconnect:
            return
        except asyncio.CancelledError:
            response = error_response(503, "The server is stopping.")
        except Exception as error:
            # An exception's message may quote the text, so only its kind and place are logged.
            place = "".join(traceback.format_tb(error.__traceback__))
            logger.error("A request failed with %s:\n%s", type(error).__name__, place)
            response = error_response(500, "The server failed. Its log says where.")
        if not has_answered:
            await response(scope, receive, send_with_headers)

    def _check_caller(self, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        if self._checks_host and not (is_loopback(name := host_name(host)) or name in self._hosts):
            raise HTTPException(
                403, f"The server is not called {name[:100]}. If it is, start it with --allow-host."
            )
        if origin is None:  # as in a request for an image
            fetch = headers.get("sec-fetch-mode"), headers.get("sec-fetch-site")
            is_foreign = fetch in (("no-cors", "cross-site"), ("no-cors", "same-site"))
        else:
            is_foreign = not (
                origin.partition("://")[2] == host
                or host_name(origin) in self._hosts  # a proxy may have changed `Host`
                or not {origin, "*"}.isdisjoint(self._settings.allowed_origins)
            )
        if is_foreign:
            raise HTTPException(
                403, "Other sites may not use this server, unless --allow-origin names them."
            )

    def _limited(self, receive: Receive, headers: Headers, scope: Scope) -> Receive:
        """`receive`, for a body up to the limit. One that states a larger size is not read."""
        settings = self._settings
        is_file = scope["path"] == "/translate_file"
        room = settings.max_fields_bytes + is_file * settings.max_file_bytes

        def refusal() -> HTTPException:
            return too_large_file(settings) if is_file else too_long_text(settings)

        if int(headers.get("content-length", 0)) > room:
            raise refusal()

        async def receive_within_limit() -> Message:
            nonlocal room
            message = await receive()
            room -= len(message.get("body", b""))
            if room < 0:
                raise refusal()
            return message

        return receive_within_limit


async def _refuse_unread(error: HTTPException, receive: Receive, send: Send) -> None:
    """Answer at once, then let the body go by: a client that is cut off sees no answer."""
    response = error_response(error.status_code, error.detail)
    status, headers = response.status_code, response.raw_headers
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": response.body, "more_body": True})
    with move_on_after(_SECONDS_TO_DISCARD):
        while (await receive()).get("more_body"):
            pass
    await send({"type": "http.response.body"})


def too_long_text(settings: Settings) -> HTTPException:
    limit = settings.max_characters
    return HTTPException(400, f"A request may hold {limit:,} characters. Send the text in parts.")


def too_large_file(settings: Settings) -> HTTPException:
    return HTTPException(413, f"A file may have {settings.max_file_mb} MB. Split it.")
