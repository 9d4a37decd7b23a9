"""`unswap harden`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from unswap import defaults
from unswap.cli import options as shared
from unswap.cli.start_up import loading_for_good
from unswap.language.languages import DEFAULT_LANGUAGE

_MAX_CLEAN_LOSS = "The most clean accuracy to give up. For a guard, both in texts caught and in false alarms."
_N = f"The most texts that the audit attacks.  [default: {defaults.AUDIT_SAMPLE}, fewer for a slow model]"


@shared.reads_data
def harden_command(
    context: Context,
    model: shared.Model,
    data: shared.Data,
    out: Annotated[Path, Option(help="The folder for the hardened model.")],
    guard: shared.Guard = None,
    cutoff: shared.Cutoff = None,
    max_clean_loss: Annotated[float, Option(help=_MAX_CLEAN_LOSS)] = defaults.MAX_CLEAN_LOSS,
    certify: Annotated[int | None, Option(metavar="K", help="Prove texts safe against any K replaced words.")] = None,
    retrain: Annotated[bool, Option("--retrain", help="Also train a copy of a transformers model.")] = False,
    epochs: Annotated[float | None, Option(help="For --retrain.  [default: 3, more for a small file]")] = None,
    validation: Annotated[str | None, Option(help="Rows to choose a defense on.  [default: a fifth of DATA]")] = None,
    test: Annotated[str | None, Option(help="Rows to audit it on.  [default: a fifth of DATA]")] = None,
    attack: Annotated[list[str] | None, Option(help="For the audit, in place of the default suite.")] = None,
    n: Annotated[int | None, Option("-n", help=_N)] = None,
    all_rows: Annotated[bool, Option("--all", help="Attack every test row.")] = False,
    seed: shared.Seed = 0,
    language: shared.Language = DEFAULT_LANGUAGE,
    labels: shared.Labels = None,
    label_map: shared.LabelMap = None,
    output: shared.Output = None,
    timeout: shared.Timeout = None,
    max_calls: shared.MaxCalls = None,
    rate_limit: shared.RateLimit = None,
    precision: shared.Precision = "auto",
    device: shared.Device = None,
    encoder: shared.Encoder = None,
    masked_lm: shared.MaskedLM = None,
) -> None:
    """Fit defenses to a classifier, then audit and save the strongest. The same command resumes an interrupted run."""
    n = shared.sample_size(n, all_rows=all_rows, default="auto")
    table = shared.table_from(data, context.params)
    without_split = context.params | {"split": None}
    validation_table = validation and shared.table_from(validation, without_split)
    test_table = test and shared.table_from(test, without_split)
    label_pairs = shared.label_pairs(label_map)
    cutoffs = shared.cutoffs(cutoff)

    with loading_for_good():
        from rich.console import Console

        from unswap.cli.console import progress, say
        from unswap.hardening.harden import harden

    with progress() as update:
        result = harden(
            model,
            table,
            out,
            guard=shared.names(guard),
            cutoff=cutoffs,
            max_clean_loss=max_clean_loss,
            certify=certify,
            retrain=retrain,
            epochs=epochs,
            validation=validation_table,
            test=test_table,
            attacks=shared.names(",".join(attack or [])),
            n=n,
            seed=seed,
            language=language,
            labels=shared.names(labels),
            label_map=label_pairs,
            output=output,
            timeout=timeout,
            max_calls=max_calls,
            rate_limit=rate_limit,
            precision=precision,
            device=device,
            encoder=encoder,
            masked_lm=masked_lm,
            command=shlex.join(["unswap", *context.obj]),
            progress=update,
            announce=say,
        )
    result.show(Console())
    if not result.passed:
        raise Exit(shared.GATE_FAILED)
