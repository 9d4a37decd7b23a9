"""`unswap train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option, echo

from unswap.cli import options as shared

_METHODS = (
    "swaps, mawp, mawp-fast, mawp-no-accumulation, freelb, freelb++, freelb-awp, pgd, pgd-awp, tavat, infobert or plain"
)


@shared.reads_data
def train_command(
    context: Context,
    model: Annotated[str, Argument(help="A base model or a fine-tuned classifier: a Hub name or a folder.")],
    data: shared.Data,
    out: Annotated[Path, Option(help="The folder for the trained model.")],
    method: Annotated[str, Option(help=f"{_METHODS}.")] = "swaps",
    steps: Annotated[int | None, Option(help="Ascent steps, K, in place of the method's own.")] = None,
    language: Annotated[str | None, Option(help="That of the texts, for swaps and --keep-best.  [default: en]")] = None,
    epochs: Annotated[float | None, Option(help="[default: 3, more for a small file]")] = None,
    learning_rate: Annotated[float | None, Option(help="[default: 2e-5, higher for a small model or LoRA]")] = None,
    batch_size: Annotated[int | None, Option(help="For each device.  [default: 32]")] = None,
    accumulation: Annotated[int | None, Option(help="Batches in one optimizer step.  [default: 1]")] = None,
    max_length: Annotated[int | None, Option(help="Tokens read of each text.  [default: 256]")] = None,
    lora: Annotated[int | None, Option(help="Train LoRA adapters of this rank, and merge them at the end.")] = None,
    precision: Annotated[str | None, Option(help="auto, fp32, bf16 or fp16. The weights stay in fp32.")] = None,
    seed: shared.Seed = 0,
    save_steps: Annotated[int | None, Option(help="Steps between checkpoints.  [default: 200]")] = None,
    augment: Annotated[str | None, Option(help="More rows to train on, such as exported wins.")] = None,
    validation: Annotated[str | None, Option(help="A labelled file to measure after each epoch.")] = None,
    hold_out: Annotated[
        float | None, Option(help="Or the share of DATA to measure on; 0 for none.  [default: about 0.1]")
    ] = None,
    keep_best: Annotated[str | None, Option(help="An attack: keep the epoch that resists it best.")] = None,
    label_map: shared.LabelMap = None,
) -> None:
    """Train a classifier that resists word swaps. The same command resumes an interrupted run."""
    from unswap.cli.console import say
    from unswap.data.examples import read_examples

    mapped = shared.label_pairs(label_map)
    examples = read_examples(shared.table_from(data, context.params), label_map=mapped)
    say(str(examples))

    from unswap.results.report.terminal import visible
    from unswap.training.job.train import train as run_training
    from unswap.training.ranks import leave_ranks

    given = shared.present(
        epochs=epochs,
        learning_rate=learning_rate,
        batch_size=batch_size,
        accumulation=accumulation,
        max_length=max_length,
        lora=lora,
        precision=precision,
        save_steps=save_steps,
        hold_out=hold_out,
    )
    run_training(
        model,
        examples,
        out,
        method=method,
        steps=steps,
        language=language,
        augment=augment,
        validation=validation,
        keep_best=keep_best,
        layout=shared.layout_from(context.params),
        label_map=mapped,
        seed=seed,
        announce=lambda line: echo(visible(line)),
        **given,
    )
    leave_ranks()
    say(f"Saved in {out}.")
