"""`unswap analyze`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from unswap.cli import options as shared
from unswap.errors import InputError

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

    given = shared.present(n=n, size=size, span=span, seed=seed, device=device)
    found = loss_landscape(models, table, label_map=shared.label_pairs(label_map), **given)
    spans = {
        name: [min(map(min, grid)), sum(map(sum, grid)) / len(grid) ** 2, max(map(max, grid))]
        for name, grid in found.losses.items()
    }
    _finish(found, out, "Loss over the grid", ["Lowest", "Mean", "Highest"], spans)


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
    seed: shared.Seed = 0,
    device: shared.Device = None,
    label_map: shared.LabelMap = None,
) -> None:
    """Plot how far each layer's features move on texts pushed close to the decision boundary."""
    table = _prepare(data, out, context)

    from unswap.analysis.drift import feature_drift

    given = shared.present(reference=reference, n=n, max_changed=max_changed, seed=seed, device=device)
    found = feature_drift(models, table, label_map=shared.label_pairs(label_map), **given)
    ends = {name: [layers[0], layers[-2], layers[-1]] for name, layers in found.distances.items()}
    _finish(found, out, "Relative distance", ["Embeddings", "Last layer", "Logits"], ends)


def _prepare(data: str, out: Path, context: Context) -> Any:
    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"Cannot write {out}. Name a file that ends in .png, .svg or .pdf.")
    return shared.table_from(data, context.params)


def _finish(found: Any, out: Path, title: str, header: list[str], figures: dict[str, list[float]]) -> None:
    from rich.console import Console

    from unswap.cli.console import say
    from unswap.files import write_json
    from unswap.results.report.tables import ReportTable
    from unswap.results.report.terminal import show_table

    numbers = out.with_name(out.name + ".json")
    write_json(numbers, asdict(found))
    found.plot(out)
    rows = [[name, *(f"{value:.3f}" for value in values)] for name, values in figures.items()]
    show_table(ReportTable(title, ["Model", *header], rows), Console())
    say(f"Saved in {out} and {numbers}.")
