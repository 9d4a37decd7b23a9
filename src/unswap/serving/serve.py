"""`unswap.serve`: check the options, take the port, load the models and answer."""

import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from unswap import defaults
from unswap.errors import InputError
from unswap.serving.address import KEY_VARIABLE, bound_socket, url_of
from unswap.serving.limits import ServerLimits

_EXTRA = ("fastapi", "uvicorn", "httptools", "prometheus_client")

_log = logging.getLogger("unswap")


def serve(
    model: Any = None,
    *,
    repair: Any = None,
    guard: Any = None,
    host: str = defaults.HOST,
    port: int = defaults.PORT,
    api_key: str | None = None,
    labels: Sequence[Any] | None = None,
    cutoff: float | Mapping[Any, float] | None = None,
    output: str | None = None,
    max_calls: float | None = None,
    rate_limit: float | None = None,
    device: str | None = None,
    precision: str = "auto",
    masked_lm: str | None = None,
    repair_lexicon: str | Path | None = None,
    threshold: float | None = None,
    every: int | None = None,
    alpha: float | None = None,
    max_edits: int | None = None,
    announce: Callable[[str], None] = _log.info,
    **limits: Any,
) -> None:
    """Serve a classifier over HTTP, behind a repair if one is named. It returns when the server is stopped.

    Args:
        model: Anything that `unswap.load` takes. Without it, only /repair is served.
        repair: Anything that `unswap.defend` takes.
        guard: For `repair`, the labels that attackers want to avoid, as for `unswap.defend`.
        host: Any address but loopback needs a key.
        port: 0 picks a free one.
        api_key: What callers must send as a bearer. By default, the variable UNSWAP_API_KEY.
        labels: Names for the model's outputs, in order.
        cutoff: The probability above which the model flags, as for `unswap.load`.
        output: What a function returns, if that is unclear: "logits", "probabilities", "independent" or "labels".
        max_calls: The most calls to a model that is an HTTP endpoint. By default a server has no cap.
        rate_limit: The most calls a second to such a model, 10 by default.
        device: Such as "cpu" or "cuda:1".
        precision: The repair's. The classifier is served in fp32.
        masked_lm: The repair's masked language model.
        repair_lexicon: The repair's word vectors.
        threshold: For "auto" or a fitted repair, the least confidence for an edit.
        every: For "mask-defense", mask every k-th word at once.
        alpha: For "mask-defense", how close a replacement must be.
        max_edits: For "mask-defense", the most words to change.
        announce: Called with an endpoint's limits, and with the server's address once it listens. By default they go
            to the logger "unswap".
        **limits: `max_body`, `max_characters`, `max_texts`, `max_queue`, `read_timeout` and `model_timeout`.

    Example:
        unswap.serve("model/", repair="auto", port=8080)
    """
    of_the_classifier: dict[str, Any] = {
        "labels": labels,
        "cutoff": cutoff,
        "output": output,
        "max_calls": max_calls,
        "rate_limit": rate_limit,
    }
    if guard is not None and not (model and repair):
        raise InputError("--guard tells a repair which of the model's labels flag. Name both, or leave it out.")
    if not model:
        _check_without_model(repair, **of_the_classifier)
    elif not repair:
        _check_without_repair(model, device, masked_lm, precision)
    server_limits = ServerLimits(**limits)
    if not all(map(find_spec, _EXTRA)):
        raise InputError("The server needs unswap's 'serve' extra.")
    api_key = api_key or os.environ.get(KEY_VARIABLE)
    with bound_socket(host, port, api_key) as bound:
        # These are slow, so a port that is taken is reported before them.
        from unswap.defending import tuned
        from unswap.repairs import settings_of
        from unswap.repairs.options import RepairOptions
        from unswap.serving.backend import Backend
        from unswap.serving.server import make_server

        options = RepairOptions(
            threshold=threshold, every=every, alpha=alpha, max_edits=max_edits, repair_lexicon=repair_lexicon
        )
        opened = tuned(repair, options, masked_lm=masked_lm, precision=precision, device=device)
        if masked_lm and opened is not repair and "model" not in settings_of(str(repair)):
            raise InputError(f"--masked-lm does not apply to the repair {repair}. Leave it out.")
        classifier = None
        if model:
            from unswap.loading import is_endpoint, load  # torch, which serving the decoder does without

            if max_calls is None and is_endpoint(model):  # its callers decide how many calls it makes
                of_the_classifier["max_calls"] = math.inf
            classifier = load(model, precision="fp32", device=device, announce=announce, **of_the_classifier)
        server = make_server(Backend(classifier, opened, server_limits, guard), api_key, bound)
        announce(f"Serving on {url_of(bound)}")
        server.run([bound])


def _check_without_model(repair: Any, **of_the_classifier: Any) -> None:
    if not repair:
        raise InputError("Name a model, a --repair, or both.")
    for name, value in of_the_classifier.items():
        if value:
            flag = "--" + name.replace("_", "-")
            raise InputError(f"{flag} is a setting of the classifier. Name a model, or leave it out.")


def _check_without_repair(model: Any, device: str | None, masked_lm: str | None, precision: str) -> None:
    if device and isinstance(model, str) and "://" in model:  # not quoted, as a URL can hold a secret
        raise InputError("--device cannot move a model that is behind a URL. Leave it out.")
    is_python_object = isinstance(model, str) and ":" in model and not Path(model).exists()
    if device and is_python_object:
        raise InputError(f"--device cannot move {model}. Choose the device in its code, and leave it out.")
    if masked_lm:
        raise InputError("--masked-lm is a setting of a repair. Add --repair, or leave it out.")
    if precision not in ("auto", "fp32"):
        raise InputError(
            f"--precision {precision} is a setting of a repair, as the classifier is served in fp32. "
            "Add --repair, or leave it out."
        )
