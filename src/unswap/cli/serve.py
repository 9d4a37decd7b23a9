"""`unswap serve`."""

from dataclasses import fields
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from unswap.cli import options as shared
from unswap.errors import InputError


@shared.tunes_repair
def serve(
    context: Context,
    model: Annotated[str | None, Argument(help="As for audit. Without it, only /repair is served.")] = None,
    repair: shared.Repair = None,
    host: Annotated[str, Option(help="Any address but loopback needs an API key.")] = "127.0.0.1",
    port: Annotated[int, Option(help="0 picks a free one.")] = 8080,
    api_key: Annotated[str | None, Option(envvar="UNSWAP_API_KEY", help="Required of callers, as a bearer.")] = None,
    max_body: Annotated[int | None, Option(help="Bytes in a request.  [default: 2000000]")] = None,
    max_characters: Annotated[int | None, Option(help="In a text.  [default: 20000]")] = None,
    max_texts: Annotated[int | None, Option(help="In a request.  [default: 256]")] = None,
    max_queue: Annotated[int | None, Option(help="Short texts that may wait.  [default: 512]")] = None,
    read_timeout: Annotated[float | None, Option(help="Seconds to send a request in.  [default: 30]")] = None,
    model_timeout: Annotated[
        float | None, Option(help="Seconds before a batch counts as stuck.  [default: 30]")
    ] = None,
    repair_lexicon: Annotated[Path | None, Option(help="The repair's word vectors.")] = None,
    labels: shared.Labels = None,
    output: Annotated[str | None, Option(help="What a function returns: logits, probabilities or labels.")] = None,
    precision: Annotated[str, Option(help="The repair's: auto, fp32, bf16, fp16 or int8.")] = "auto",
    device: shared.Device = None,
) -> None:
    """Serve a classifier over HTTP, behind a repair if one is named."""
    _check_options_apply(context.params)
    if not all(map(find_spec, ("fastapi", "uvicorn", "httptools", "prometheus_client"))):
        raise InputError("The server needs unswap's 'serve' extra.")
    from unswap.serving.address import bound_socket, url_of
    from unswap.serving.limits import ServerLimits

    given_limits = {field.name: context.params[field.name] for field in fields(ServerLimits)}
    limits = ServerLimits(**shared.present(**given_limits))
    with bound_socket(host, port, api_key) as bound:
        chosen = shared.repair_from(repair, context.params, lexicon=repair_lexicon)

        from unswap.cli.console import say
        from unswap.loading import load
        from unswap.repairs.denoiser import Denoiser
        from unswap.serving.backend import Backend
        from unswap.serving.server import make_server

        if context.params["masked_lm"] and isinstance(chosen, Denoiser):
            raise InputError(f"--masked-lm does not apply to the fitted repair {repair}. Leave it out.")
        classifier = None
        if model:
            classifier = load(model, labels=shared.names(labels), output=output, precision="fp32", device=device)
        server = make_server(Backend(classifier, chosen, limits), api_key, bound)
        say(f"Serving on {url_of(bound)}")
        server.run([bound])


def _check_options_apply(given: dict[str, Any]) -> None:
    if not given["model"] and not given["repair"]:
        raise InputError("Name a model, a --repair, or both.")
    for name in ("labels", "output"):
        if given[name] and not given["model"]:
            raise InputError(f"--{name} is a setting of the classifier. Name a model, or leave it out.")
    if given["repair"]:
        return
    is_python_object = ":" in given["model"] and not Path(given["model"]).exists()
    if given["device"] and is_python_object:
        raise InputError(f"--device cannot move {given['model']}. Choose the device in its code, and leave it out.")
    if given["masked_lm"]:
        raise InputError("--masked-lm is a setting of a repair. Add --repair, or leave it out.")
    if given["precision"] not in ("auto", "fp32"):
        raise InputError(
            f"--precision {given['precision']} is a setting of a repair, as the classifier is served in fp32. "
            "Add --repair, or leave it out."
        )
