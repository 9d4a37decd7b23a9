"""Where calls go and the key that goes with them, and what of those may be shown."""

import os
import re
from ipaddress import ip_address
from typing import Any

import httpx

from unswap.errors import InputError

KEY_VARIABLE = "UNSWAP_ENDPOINT_KEY"  # not the server's own variable, whose key is for its callers alone
BEARER_HEADER = "Authorization"
SHORTEST_SECRET = 6  # characters; hiding a shorter one would garble labels
SHORTEST_QUERY_SECRET = 20  # a query's shorter values are settings, which a reply may well repeat


def is_url(source: Any) -> bool:
    return isinstance(source, str) and bool(re.match(r"\s*\w+://", source))


def parsed(url: str) -> httpx.URL:
    """Its errors quote nothing, as a URL can hold a secret."""
    try:
        found = httpx.URL(url.strip())
    except httpx.InvalidURL:
        found = httpx.URL()
    if found.scheme not in ("http", "https") or not found.host:
        raise InputError("The endpoint's URL is not valid. Write it like https://host/path or http://localhost:8080.")
    return found


def shown(url: httpx.URL) -> str:
    """Without the parts that can hold a secret."""
    return str(url.copy_with(userinfo=b"", query=None, fragment=None))


def secrets_of(url: httpx.URL, key: str | None) -> list[str]:
    """What to hide if a reply repeats it."""
    whole = [secret for secret in (key or "", url.password, url.query.decode()) if len(secret) >= SHORTEST_SECRET]
    return whole + [value for _, value in url.params.multi_items() if len(value) >= SHORTEST_QUERY_SECRET]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def key_in(variable: str | None) -> str | None:
    """A variable that is named must be set. The default one need not be."""
    if variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):  # unquoted: it may be the key itself
        raise InputError("key_variable is the name of an environment variable, in capitals, such as GUARD_KEY.")
    name = variable or KEY_VARIABLE
    key = os.environ.get(name, "").strip()
    if variable and not key:
        raise InputError(f"Set the variable {name} to the endpoint's key.")
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"The variable {name} holds a character that no HTTP header can. Set it to the key alone.")
    return key or None


def check_private(url: httpx.URL) -> None:
    """For a call that carries a key or a password."""
    if url.scheme != "https" and not is_loopback(url.host):
        raise InputError(f"A key or password would travel unencrypted to {shown(url)}. Use https, or send none.")
