"""These functions read a channel's settings, each from an argument or else from an environment variable."""

import os
from urllib.parse import urlsplit

from flowkit.state.errors import FlowkitError, InvalidInput


class MissingSetting(FlowkitError):
    code = "missing_setting"


def optional(given: object, variable: str) -> str | None:
    value = str(os.environ.get(variable, "") if given is None else given).strip()
    if not value.isprintable():
        raise InvalidInput(f"{variable} has a line break, or the like, in it. Set it again.")
    return value or None


def required(given: object, variable: str, what: str) -> str:
    if (value := optional(given, variable)) is None:
        raise MissingSetting(f"{variable} is not set. Set it to {what}.")
    return value


def base_url(given: object, variable: str, default: str = "") -> str:
    url = optional(given, variable)
    return web_address(url, variable).rstrip("/") if url else default


def web_address(url: str, variable: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in url:
            return url
    except ValueError:
        pass
    raise InvalidInput(f"{variable} is not a URL. Write it in full, as in https://example.com.")
