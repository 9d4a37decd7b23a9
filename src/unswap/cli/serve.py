"""`unswap serve`."""

from typing import Annotated, Any

from typer import Argument, Context, Option

from unswap import defaults
from unswap.cli import options as shared
from unswap.serving.address import KEY_VARIABLE
from unswap.serving.limits import ServerLimits


@shared.tunes_repair
def serve_command(
    context: Context,
    model: Annotated[str | None, Argument(help="As for audit. Without it, only /repair is served.")] = None,
    repair: shared.Repair = None,
    guard: Annotated[str | None, Option(help="For --repair, the labels that attackers want to avoid.")] = None,
    host: Annotated[str, Option(help="Any address but loopback needs an API key.")] = defaults.HOST,
    port: Annotated[int, Option(help="0 picks a free one.")] = defaults.PORT,
    api_key: Annotated[str | None, Option(envvar=KEY_VARIABLE, help="Required of callers, as a bearer.")] = None,
    max_body: Annotated[int, Option(help="Bytes in a request.")] = ServerLimits.max_body,
    max_characters: Annotated[int, Option(help="In a text.")] = ServerLimits.max_characters,
    max_texts: Annotated[int, Option(help="In a request.")] = ServerLimits.max_texts,
    max_queue: Annotated[int, Option(help="Short texts that may wait.")] = ServerLimits.max_queue,
    read_timeout: Annotated[float, Option(help="Seconds to send a request in.")] = ServerLimits.read_timeout,
    model_timeout: Annotated[float, Option(help="Seconds before a batch is stuck.")] = ServerLimits.model_timeout,
    repair_lexicon: shared.RepairLexicon = None,
    labels: shared.Labels = None,
    cutoff: shared.Cutoff = None,
    output: shared.Output = None,
    max_calls: Annotated[int | None, Option(help="The most calls to a URL. By default there is no cap.")] = None,
    rate_limit: shared.RateLimit = None,
    precision: Annotated[str, Option(help="The repair's: auto, fp32, bf16, fp16 or int8.")] = "auto",
    device: shared.Device = None,
) -> None:
    """Serve a classifier over HTTP, behind a repair if one is named."""
    from unswap.cli.console import say
    from unswap.serving.serve import serve

    # Every option is a keyword of the function, and only these are written differently.
    parsed: dict[str, Any] = {
        "labels": shared.names(labels),
        "guard": shared.names(guard),
        "cutoff": shared.cutoffs(cutoff),
    }
    serve(announce=say, **context.params | parsed)
