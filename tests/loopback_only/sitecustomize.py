"""On PYTHONPATH, this makes every Python process refuse and record any look-up or connection beyond loopback."""

import os
import sys
from ipaddress import ip_address
from pathlib import Path

RECORD = Path(os.environ["LOOPBACK_RECORD"])
LOOK_UPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "localhost") or ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def host_of(event, arguments):
    if event in LOOK_UPS:
        return arguments[0]
    if event == "socket.getnameinfo":
        return arguments[0][0]
    if event in SENDS and isinstance(arguments[1], tuple):  # a Unix socket's address is a path
        return arguments[1][0]
    return None


def guard(event, arguments):
    host = host_of(event, arguments)
    if not is_loopback(host):
        with (RECORD / "refused").open("a") as record:
            record.write(f"{event} {host} in {sys.orig_argv[:3]}\n")
        raise OSError(f"{host} is not loopback")


sys.addaudithook(guard)
(RECORD / f"{os.getpid()}.guarded").write_text(" ".join(sys.orig_argv))
