"""`unswap analyze`."""

from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from unswap.cli import options as shared

app = Typer(no_args_is_help=True, help="Look at why a model resists attack, for one model or several side by side.")

Models = Annotated[list[str], Argument(help="Hub names or folders.")]
Out = Annotated[Path, Option(help="The picture: .png, .svg or .pdf. Its numbers go beside it, with .json added.")]
Sample = Annotated[int | None, Option("-n", help="The size of the random sample.")]


@app.command(no_args_is_help=True)
@shared.reads_data
def landscape(
    context: Context,
    models: Models,
    data: shared.Data,
    out: Out = Path("landscape.png"),
    n: Sample = None,
    size: Annotated[int | None, Option(help="Grid points along each direction.  [default: 9]")] = None,
    span: Annotated[float | None, Option(help="Reach, as a share of the embeddings' norm.  [default: 1]")] = None,
    seed: shared.Seed = 0,
    device: shared.Device = None,
    label_map: shared.LabelMap = None,
) -> None:
    """Plot the loss around the input, along two random directions."""
    table = _prepare(data, out, context)

    from unswap.analysis.landscape import loss_landscape

    given = shared.present(out=out, n=n, size=size, span=span, seed=seed, device=device)
    found = loss_landscape(models, table, label_map=shared.label_pairs(label_map), **given)
    figures = {}
    for name, grid in found.losses.items():
        losses = [loss for row in grid for loss in row]
        figures[name] = [min(losses), fmean(losses), max(losses)]
    _show(out, "Loss over the grid", ["Lowest", "Mean", "Highest"], figures)


@app.command(no_args_is_help=True)
@shared.reads_data
def drift(
    context: Context,
    models: Models,
    data: shared.Data,
    out: Out = Path("drift.png"),
    reference: Annotated[str | None, Option(help="Make the examples against this model, not against each.")] = None,
    n: Sample = None,
    max_changed: Annotated[float | None, Option(help="The share of words that may change.  [default: 0.2]")] = None,
    language: Annotated[str | None, Option(help="That of the texts.  [default: en]")] = None,
    seed: shared.Seed = 0,
    device: shared.Device = None,
    label_map: shared.LabelMap = None,
) -> None:
    """Plot how far each layer's features move on texts pushed close to the decision boundary."""
    table = _prepare(data, out, context)

    from unswap.analysis.drift import feature_drift

    given = shared.present(
        out=out, reference=reference, n=n, max_changed=max_changed, language=language, seed=seed, device=device
    )
    found = feature_drift(models, table, label_map=shared.label_pairs(label_map), **given)
    ends = {name: [layers[0], layers[-2], layers[-1]] for name, layers in found.distances.items()}
    _show(out, "Relative distance", ["Embeddings", "Last layer", "Logits"], ends)


def _prepare(data: str, out: Path, context: Context) -> Any:
    """Mistakes in the options show here, before the slow imports."""
    from unswap.analysis.output import check_picture_path

    check_picture_path(out)
    return shared.table_from(data, context.params)


def _show(out: Path, title: str, header: list[str], figures: dict[str, list[float]]) -> None:
    from rich.console import Console

    from unswap.analysis.output import numbers_path
    from unswap.cli.console import say
    from unswap.results.report.table import ReportTable
    from unswap.results.report.terminal import show_table

    rows = [[name, *(f"{value:.3f}" for value in values)] for name, values in figures.items()]
    show_table(ReportTable(title, ["Model", *header], rows), Console())
    say(f"Saved in {out} and {numbers_path(out)}.")
