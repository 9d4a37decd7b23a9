"""`unswap fit`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from unswap.cli import options as shared
from unswap.language.languages import DEFAULT_LANGUAGE


@shared.reads_data
def fit_command(
    context: Context,
    data: shared.Data,
    out: Annotated[Path, Option(help="The folder for the repair.")],
    model: Annotated[str | None, Option(help="An encoder to start from, in place of all-MiniLM-L6-v2.")] = None,
    masked_lm: Annotated[str | None, Option(help="One to make edits with, in place of BERT-base.")] = None,
    epochs: Annotated[float | None, Option(help="[default: 2]")] = None,
    learning_rate: Annotated[float | None, Option(help="[default: 1e-4]")] = None,
    clean_edits: Annotated[float | None, Option(help="The share of clean words to change.  [default: 0.015]")] = None,
    n: Annotated[int | None, Option("-n", help="The most texts to learn from.  [default: 50000]")] = None,
    language: Annotated[str, Option(help="That of the texts.")] = DEFAULT_LANGUAGE,
    seed: shared.Seed = 0,
    device: shared.Device = None,
) -> None:
    """Fit a repair to your own clean, unlabelled text. Use it with --repair FOLDER."""
    table = shared.table_from(data, context.params, labelled=False)

    from unswap.cli.console import progress, say
    from unswap.repairs.fit.fit import fit_repair

    say(f"{table.name}: {table.columns}")
    settings = shared.present(
        model=model, masked_lm=masked_lm, epochs=epochs, learning_rate=learning_rate, clean_edits=clean_edits, n=n
    )
    with progress() as update:
        repair = fit_repair(table, out, language=language, seed=seed, device=device, progress=update, **settings)
    say(f"Saved in {out}, with a threshold of {repair.describe()['threshold']:.2f}.")
