"""`unswap audit`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Context, Exit, Option

from unswap import defaults
from unswap.cli import options as shared
from unswap.cli.start_up import loading_for_good
from unswap.language.languages import DEFAULT_LANGUAGE

# Written out, because the registry of attacks loads torch.
_ATTACKS = (
    "characters, slips, exchange, synonyms, mixed, label-only, textfooler, pwws, bert-attack, textbugger, "
    "deepwordbug, bae, guided or guided-quick, and for a guard also tricks, padding, disguises or combined, "
    "and against a repair also transfer or decoy"
)
_ATTACK = f"In place of the default suite: {_ATTACKS}. Repeatable. With none, only the clean texts are scored."
_THREAT = (
    "What an attacker may do: natural, constrained or stock, and for a guard evasion or smuggling.  "
    f"[default: evasion for a guard, or else {defaults.THREAT}]"
)


@shared.reads_data
@shared.tunes_repair
def audit_command(
    context: Context,
    model: shared.Model,
    data: shared.Data,
    attack: Annotated[list[str] | None, Option(help=_ATTACK)] = None,
    guard: shared.Guard = None,
    cutoff: shared.Cutoff = None,
    threat: Annotated[str | None, Option(help=_THREAT)] = None,
    max_changed: Annotated[float | None, Option(help="The share of words that may change, such as 0.2.")] = None,
    protect: Annotated[list[str] | None, Option(help="Words never to edit, with commas between.")] = None,
    target: Annotated[str | None, Option(help="Count only flips to this label.")] = None,
    only_label: Annotated[str | None, Option(help="Attack only texts with this label.")] = None,
    repair: shared.Repair = None,
    repair_lexicon: shared.RepairLexicon = None,
    repair_masked_lm: Annotated[str | None, Option(help="The repair's alone, in place of --masked-lm.")] = None,
    repair_precision: Annotated[str | None, Option(help="The repair's alone, in place of --precision.")] = None,
    n: Annotated[int | None, Option("-n", help=f"The sample's size.  [default: {defaults.AUDIT_SAMPLE}]")] = None,
    all_rows: Annotated[bool, Option("--all", help="Use every row.")] = False,
    seed: shared.Seed = 0,
    language: shared.Language = DEFAULT_LANGUAGE,
    lexicon: Annotated[Path | None, Option(help="The attacker's word vectors or table of replacements.")] = None,
    encoder: shared.Encoder = None,
    precision: shared.Precision = "auto",
    device: shared.Device = None,
    out: Annotated[Path | None, Option(help="The run folder.  [default: one in runs/]")] = None,
    fail_under: Annotated[float | None, Option(help="Exit with 1 below this robust accuracy, such as 0.4.")] = None,
    max_false_alarms: Annotated[float | None, Option(help="Exit with 1 above this share, such as 0.01.")] = None,
    replay: Annotated[Path | None, Option(help="A file of past evasions. Exit with 1 if one gets through.")] = None,
    baseline: Annotated[Path | None, Option(help="Exit with 1 if significantly worse than this run.")] = None,
    labels: shared.Labels = None,
    label_map: shared.LabelMap = None,
    output: shared.Output = None,
    timeout: shared.Timeout = None,
    max_calls: shared.MaxCalls = None,
    rate_limit: shared.RateLimit = None,
    ray: shared.Ray = None,
    workers: shared.Workers = None,
) -> None:
    """Attack a classifier and report how much accuracy is left. The same command resumes an interrupted run."""
    n = shared.sample_size(n, all_rows=all_rows, default=defaults.AUDIT_SAMPLE)
    table = shared.table_from(data, context.params)
    label_pairs = shared.label_pairs(label_map)
    cutoffs = shared.cutoffs(cutoff)

    from unswap.results.result import Audit

    earlier = Audit.load(baseline) if baseline else None
    defense = shared.defense_from(context.params)

    with loading_for_good():
        from rich.console import Console

        from unswap.auditing.audit import audit
        from unswap.cli.console import progress, say
        from unswap.results.report.terminal import show_run
        from unswap.results.report.wording import gate_verdict

    with progress() as update:
        result = audit(
            model,
            table,
            attacks=shared.names(",".join(attack or [])),
            guard=shared.names(guard),
            cutoff=cutoffs,
            threat=threat,
            max_changed=max_changed,
            protect=protect or (),
            repair=defense,
            target=target,
            only_label=only_label,
            seed=seed,
            language=language,
            lexicon=lexicon,
            labels=shared.names(labels),
            label_map=label_pairs,
            output=output,
            timeout=timeout,
            max_calls=max_calls,
            rate_limit=rate_limit,
            precision=precision,
            device=device,
            out=out,
            under="runs",
            fail_under=fail_under,
            max_false_alarms=max_false_alarms,
            replay=replay,
            baseline=earlier,
            command=shlex.join(["unswap", *context.obj]),
            progress=update,
            announce=say,
            ray=ray,
            workers=workers,
            n=n,
            masked_lm=context.params["masked_lm"],
            encoder=encoder,
        )
    show_run(result, Console(), earlier)
    say(f"Saved in {result.folder}; open report.html there.")
    if result.passed is False:
        say(str(gate_verdict(result)))
        raise Exit(shared.GATE_FAILED)
