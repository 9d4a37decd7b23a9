"""Take the server's port before anything slow is loaded, and refuse to face a network without a key."""

import socket
from ipaddress import ip_address

from unswap.errors import InputError

KEY_VARIABLE = "UNSWAP_API_KEY"


def bound_socket(host: str, port: int, key: str | None) -> socket.socket:
    """It does not listen yet, so a health check is refused and does not hang while the models load."""
    if not 0 <= port < 65536:
        raise InputError(f"A port is a number from 0 to 65535, not {port}.")
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not key and not ip_address(address[0]).is_loopback:
            raise InputError(f"Other machines can reach {host}, so it needs a key. Set {KEY_VARIABLE}.")
        bound = socket.socket(family, kind, protocol)
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    return bound


def url_of(bound: socket.socket) -> str:
    host, port = bound.getsockname()[:2]
    if bound.family == socket.AF_INET6:
        host = f"[{host}]"
    return f"http://{host}:{port}"
