"""Who may use the server, and how much they may ask of it."""

import re
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from fairseq_pivot.errors import PivotError

KEY_VARIABLE = "FAIRSEQ_PIVOT_API_KEY"
MAX_ITEMS = 1000  # in one list of texts
MAX_FILES = 8  # in progress at once


@dataclass(frozen=True)
class Settings:
    """The options of `fairseq-pivot serve` that do not concern the models."""

    host: str = "127.0.0.1"
    port: int = 5000
    api_key: str | None = None
    no_api_key: bool = False
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    max_characters: int = 100_000
    max_file_mb: int = 10
    max_queue: int = 256
    encoding: str = "utf-8"

    @property
    def max_file_bytes(self) -> int:
        return self.max_file_mb * 10**6

    @property
    def max_fields_bytes(self) -> int:
        """Enough for `max_characters` in the longest notation: JSON and forms take up to 12."""
        return 12 * self.max_characters + 64_000

    def check(self) -> None:
        """Refuse a wrong option, and being open to others with no key unless that is asked for."""
        if self.api_key is not None and (self.no_api_key or not self.api_key.strip()):
            raise PivotError("Give either an API key that is not empty, or --no-api-key.")
        for origin in self.allowed_origins:
            if not re.fullmatch(r"\*|[a-z-]+://[^/A-Z]+", origin):
                raise PivotError(
                    f"--allow-origin takes a site as browsers name it, such as "
                    f"https://example.org, in lower case and with no path; not {origin}."
                )
        if self.api_key or self.no_api_key:
            return
        names = [self.host, *map(host_name, self.allowed_hosts)]
        ways = [f"as {name or 'any address'}" for name in names if not is_loopback(name)]
        if ways := ways + ["from any site"] * ("*" in self.allowed_origins):
            raise PivotError(
                f"Others could reach the server {ways[0]}. Set a key with --api-key or "
                f"{KEY_VARIABLE}, or let anyone use it with --no-api-key."
            )


@lru_cache(maxsize=16)
def is_loopback(host: str) -> bool:
    """Whether a name or an address can only mean this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower().removesuffix(".") == "localhost"


def host_name(host: str) -> str:
    """The name in a `Host` header or an address, in lower case and without the port."""
    try:
        return urlsplit(host if "://" in host else f"//{host}").hostname or ""
    except ValueError:
        return ""
