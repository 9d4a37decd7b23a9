"""`unswap audit`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from unswap.cli import options as shared
from unswap.errors import InputError

_ATTACKS = "textfooler, pwws, bert-attack, textbugger, deepwordbug, bae, guided, guided-quick or label-only"
_ATTACKS += ", and against a repair also transfer or decoy"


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
    repair_masked_lm: Annotated[str | None, Option(help="The repair's alone, in place of --masked-lm.")] = None,
    repair_precision: Annotated[str | None, Option(help="The repair's alone, in place of --precision.")] = None,
    n: Annotated[int | None, Option("-n", help="The size of the random sample.  [default: 200]")] = None,
    all_rows: Annotated[bool, Option("--all", help="Use every row.")] = False,
    seed: shared.Seed = 0,
    language: Annotated[str, Option(help="That of the texts.")] = "en",
    lexicon: Annotated[Path | None, Option(help="The attacker's word vectors or table of replacements.")] = None,
    encoder: Annotated[str | None, Option(help="A sentence encoder in place of all-MiniLM-L6-v2.")] = None,
    precision: shared.Precision = "auto",
    device: shared.Device = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: one in runs/]")] = None,
    fail_under: Annotated[float | None, Option(help="Exit with 1 below this robust accuracy, such as 0.4.")] = None,
    baseline: Annotated[Path | None, Option(help="Exit with 1 if significantly worse than this run.")] = None,
    labels: shared.Labels = None,
    label_map: shared.LabelMap = None,
    output: Annotated[str | None, Option(help="What a function returns: logits, probabilities or labels.")] = None,
    timeout: Annotated[float | None, Option(help="Seconds to wait for a function.  [default: by its pace]")] = None,
    ray: shared.Ray = None,
    workers: shared.Workers = None,
) -> None:
    """Attack a classifier and report how much accuracy is left. The same command resumes an interrupted run."""
    if all_rows and n is not None:
        raise InputError("Give either -n or --all.")
    table, mapped = shared.table_from(data, context.params), shared.label_pairs(label_map)

    from unswap.results.result import Audit

    earlier = Audit.load(baseline) if baseline else None
    own = shared.present(model=repair_masked_lm, precision=repair_precision)
    given = context.params | dict.fromkeys(own.keys() & {"precision"})
    given |= {"masked_lm": None} if repair_masked_lm else {}
    chosen = shared.repair_from(repair, given, lexicon=repair_lexicon and repair_lexicon.resolve(), **own)

    from rich.console import Console

    from unswap.auditing.audit import SAMPLE
    from unswap.auditing.audit import audit as run_audit
    from unswap.cli.console import progress, say
    from unswap.results.report.tables import gate_verdict
    from unswap.results.report.terminal import show_run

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
            language=language,
            lexicon=lexicon,
            labels=shared.names(labels),
            label_map=mapped,
            output=output,
            timeout=timeout,
            precision=precision,
            device=device,
            out=out,
            under="runs",
            fail_under=fail_under,
            baseline=earlier,
            command=shlex.join(["unswap", *context.obj]),
            progress=update,
            announce=say,
            ray=ray,
            workers=workers,
            n=None if all_rows else SAMPLE if n is None else n,
            **shared.present(masked_lm=context.params["masked_lm"], encoder=encoder),
        )
    show_run(result, Console(), earlier)
    say(f"Saved in {result.folder}; open report.html there.")
    if result.passed is False:
        say(str(gate_verdict(result)))
        raise Exit(1)
