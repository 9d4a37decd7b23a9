"""`unswap serve`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from unswap.cli import options as shared
from unswap.errors import InputError

GRACE = 120  # seconds that accepted requests get after SIGTERM, so that a stalled upload cannot hold the server up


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
    repair_lexicon: Annotated[Path | None, Option(help="The repair's word vectors.")] = None,
    labels: shared.Labels = None,
    precision: Annotated[str, Option(help="The repair's: auto, fp32, bf16, fp16 or int8.")] = "auto",
    device: shared.Device = None,
) -> None:
    """Serve a classifier over HTTP, behind a repair if one is named."""
    if not model and not repair:
        raise InputError("Name a model, a --repair, or both.")
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client"))):
        raise InputError("The server needs unswap's 'serve' extra.")
    from unswap.serving.address import bound_socket

    with bound_socket(host, port, api_key) as bound:
        import uvicorn

        from unswap.cli.console import say
        from unswap.serving.app import Limits, Service, make_app

        limits = Limits(**shared.present(**{name: context.params[name] for name in Limits.__annotations__}))
        chosen = shared.repair_from(repair, context.params, lexicon=repair_lexicon)

        from unswap.models.load import load

        classifier = load(model, labels=shared.names(labels), precision="fp32", device=device) if model else None
        service = Service(classifier, chosen, limits)
        service.warm()
        # The access log would hold query strings, which can be users' text.
        app = make_app(service, api_key)
        server = uvicorn.Server(
            uvicorn.Config(app, access_log=False, log_level="warning", timeout_graceful_shutdown=GRACE)
        )
        bound.listen(server.config.backlog)
        address, port = bound.getsockname()[:2]
        say(f"Serving on http://{f'[{address}]' if ':' in address else address}:{port}")
        server.run([bound])
