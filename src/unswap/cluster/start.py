"""Connect to a Ray cluster, or start a private one that contacts nothing but loopback."""

import logging
import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from unswap.errors import InputError

LOCAL = "local"
_TOKEN = secrets.token_hex(32)  # one for the process, as Ray reads it only once
_START_IT_YOURSELF = "Start a cluster with `ray start` and give its address."


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield the `ray` module. A Ray that this process has already started is used, and left running."""
    with _environment(_settings(address)):
        ray = _import_ray()  # it reads some of the settings as it is imported
        if not ray.is_initialized():
            _start(ray, address)
            try:
                yield ray
            finally:
                ray.shutdown()
            return
    yield ray


def _settings(address: str) -> dict[str, str]:
    settings = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == LOCAL:
        settings["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # Ray's switch for loopback, on Linux too
        settings["RAY_AUTH_MODE"] = "token"  # it runs any code that reaches its ports
        settings["RAY_AUTH_TOKEN"] = os.environ.get("RAY_AUTH_TOKEN") or _TOKEN
    return settings


def _import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs unswap's 'ray' extra.") from None
    return ray


def _start(ray: Any, address: str) -> None:
    quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address != LOCAL:
            ray.init(address, **quiet)
            return
        if ray.util.get_node_ip_address() not in ("127.0.0.1", "::1"):
            raise InputError(f"Ray was imported before unswap could confine it to loopback. {_START_IT_YOURSELF}")
        # Workers share the caller's cache of models, so they need not ask the Hub.
        with _without_api_server(), _environment({"HF_HUB_OFFLINE": "1"}):
            # Where it counts a TPU, Ray asks the cloud's metadata address about it.
            ray.init(LOCAL, include_dashboard=False, resources={"TPU": 0}, **quiet)
    except InputError:
        raise
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot reach Ray at {address}: {str(error).splitlines()[0]}") from error


@contextmanager
def _without_api_server() -> Iterator[None]:
    """With no dashboard that process only reports usage, and it always asks the clouds' metadata addresses.

    Ray has no setting that leaves it out, so a version that starts it in some other way is refused.
    """
    from ray._private import node, services

    start = getattr(services, "start_api_server", None)
    if start is None or not hasattr(node.Node, "start_api_server"):
        raise InputError(f"unswap cannot confine this version of Ray to loopback. {_START_IT_YOURSELF}")
    services.start_api_server = lambda *_, **__: (None, None)  # no address, and no process
    try:
        yield
    finally:
        services.start_api_server = start


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
