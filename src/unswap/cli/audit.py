"""`unswap audit`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Exit, Option

from unswap.cli import options as shared
from unswap.errors import InputError

_ATTACKS = "textfooler, pwws, bert-attack, textbugger, deepwordbug, bae, guided or label-only"


@shared.reads_data
@shared.tunes_repair
def audit(
    context: Context,
    model: shared.Model,
    data: shared.Data,
    attack: Annotated[list[str] | None, Option(help=f"In place of the default suite: {_ATTACKS}. Repeatable.")] = None,
    threat: Annotated[str, Option(help="What an attacker may do: natural, constrained or stock.")] = "natural",
    max_changed: Annotated[float | None, Option(help="The share of words that may change, such as 0.2.")] = None,
    protect: Annotated[list[str] | None, Option(help="Words never to edit, with commas between.")] = None,
    target: Annotated[str | None, Option(help="Count only flips to this label.")] = None,
    only_label: Annotated[str | None, Option(help="Attack only texts with this label.")] = None,
    repair: shared.Repair = None,
    repair_lexicon: Annotated[Path | None, Option(help="The repair's word vectors.")] = None,
    n: Annotated[int | None, Option("-n", help="The size of the random sample.  [default: 200]")] = None,
    all_rows: Annotated[bool, Option("--all", help="Use every row.")] = False,
    seed: shared.Seed = 0,
    lexicon: Annotated[Path | None, Option(help="The attacker's word vectors or table of replacements.")] = None,
    encoder: Annotated[str | None, Option(help="A sentence encoder in place of all-MiniLM-L6-v2.")] = None,
    precision: shared.Precision = "auto",
    device: shared.Device = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: one in runs/]")] = None,
    fail_under: Annotated[float | None, Option(help="Exit with 1 below this robust accuracy, such as 0.4.")] = None,
    baseline: Annotated[Path | None, Option(help="Exit with 1 if significantly less robust than this run.")] = None,
    labels: shared.Labels = None,
    label_map: shared.LabelMap = None,
    ray: shared.Ray = None,
    workers: shared.Workers = None,
) -> None:
    """Attack a classifier and report how much accuracy is left. The same command resumes an interrupted run."""
    if all_rows and n is not None:
        raise InputError("Give either -n or --all.")
    if fail_under is not None and not 0 <= fail_under <= 1:
        raise InputError(f"--fail-under is a share from 0 to 1, such as 0.4, not {fail_under:g}.")
    table, mapped = shared.table_from(data, context.params), shared.label_pairs(label_map)

    from unswap.records.result import Audit

    earlier = Audit.load(baseline) if baseline else None
    chosen = shared.repair_from(repair, context.params, lexicon=repair_lexicon and repair_lexicon.resolve())

    from rich.console import Console

    from unswap.auditing.audit import SAMPLE
    from unswap.auditing.audit import audit as run_audit
    from unswap.cli.console import progress, say
    from unswap.report.terminal import show

    with progress() as update:
        result = run_audit(
            model,
            table,
            attacks=[name.strip() for entry in attack or [] for name in entry.split(",")],
            threat=threat,
            max_changed=max_changed,
            protect=protect or (),
            repair=chosen,
            target=target,
            only_label=only_label,
            seed=seed,
            lexicon=lexicon,
            labels=shared.names(labels),
            label_map=mapped,
            precision=precision,
            device=device,
            out=out,
            under="runs",
            baseline=earlier,
            command=shlex.join(["unswap", *context.obj]),
            progress=update,
            announce=say,
            ray=ray,
            workers=workers,
            n=None if all_rows else SAMPLE if n is None else n,
            **shared.present(masked_lm=context.params["masked_lm"], encoder=encoder),
        )
    show([result], Console())
    say(f"Saved in {result.folder}; open report.html there.")
    _gate(result, fail_under, earlier)


def _gate(result: Any, fail_under: float | None, baseline: Any) -> None:
    from rich.console import Console

    from unswap.cli.console import say
    from unswap.records.gate import compare
    from unswap.report.terminal import show

    failures = []
    if fail_under is not None and result.robust_accuracy < fail_under:
        failures.append(f"robust accuracy {result.robust_accuracy:.1%} is under {fail_under:.1%}")
    if baseline:
        show([baseline, result], Console())
        if compare(baseline, result).is_worse:
            failures.append("the model is significantly less robust than the baseline")
    if failures:
        say(f"Gate failed: {'; '.join(failures)}.")
        raise Exit(1)
