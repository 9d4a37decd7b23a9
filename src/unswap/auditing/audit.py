"""`unswap.audit`: from a model and data to a finished run."""

import logging
import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from unswap import defaults
from unswap.auditing.distributed import start_worker
from unswap.auditing.guarding import GuardOptions
from unswap.auditing.job import Job
from unswap.auditing.own_code import attack_digests
from unswap.auditing.replay import PastEvasions
from unswap.auditing.run import Progress, Run
from unswap.auditing.sample import Sample, draw, read_rows
from unswap.auditing.setup import AuditSetup
from unswap.auditing.suite import Suite, plan
from unswap.auditing.victim import Victim
from unswap.cluster.pool import workers as start_workers
from unswap.cluster.start import LOCAL
from unswap.core.classifier import Classifier
from unswap.data.columns import as_text
from unswap.data.labels import index_of
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.defending import tuned
from unswap.errors import InputError, choose
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.lexicon import Lexicon
from unswap.language.load import load_lexicon
from unswap.models.cutoffs import Cutoffs
from unswap.models.guard import FLAGGED, Guard
from unswap.models.http.endpoint import is_remote
from unswap.repairs.options import RepairOptions
from unswap.results import run_folder
from unswap.results.compare import check_comparable
from unswap.results.gate import Gate
from unswap.results.result import Audit
from unswap.results.settings import Conditions, RunSettings
from unswap.results.summary import Notes
from unswap.search.attack import Attack
from unswap.threats.threat import THREATS, Threat

ROWS_FOR_LABELS = 32  # the first rows, on which a function's labels are learnt

_log = logging.getLogger("unswap")


def audit(
    model: Any,
    data: Any,
    *,
    attacks: Sequence[str | Attack] | str | None = None,
    guard: Any = None,
    cutoff: Cutoffs | None = None,
    threat: str | Threat | None = None,
    max_changed: float | None = None,
    protect: Iterable[str] = (),
    repair: Any = None,
    threshold: float | None = None,
    every: int | None = None,
    alpha: float | None = None,
    max_edits: int | None = None,
    repair_lexicon: str | Path | None = None,
    repair_masked_lm: str | None = None,
    repair_precision: str | None = None,
    target: Any = None,
    only_label: Any = None,
    n: int | None = defaults.AUDIT_SAMPLE,
    seed: int = 0,
    language: str | Language = DEFAULT_LANGUAGE,
    lexicon: str | Path | Lexicon | None = None,
    labels: Sequence[Any] | None = None,
    label_map: Mapping[Any, Any] | None = None,
    output: str | None = None,
    timeout: float | None = None,
    max_calls: int | None = None,
    rate_limit: float | None = None,
    precision: str = "auto",
    device: str | None = None,
    encoder: str | None = None,
    masked_lm: str | None = None,
    out: str | Path | None = None,
    under: str | Path | None = None,
    fail_under: float | None = None,
    max_false_alarms: float | None = None,
    baseline: str | Path | Audit | None = None,
    replay: Any = None,
    ray: str | bool | None = None,
    workers: int | None = None,
    command: str | None = None,
    progress: Progress = lambda *_: None,
    announce: Callable[[str], None] | None = None,
    **layout: Any,
) -> Audit:
    """Attack a model on a seeded sample of labelled texts, and report what survives.

    Args:
        model: Anything that `unswap.load` takes.
        data: A file, a folder, a Hub data set, a list of rows, a DataFrame or a Dataset.
        attacks: Names or attack objects, each of which gets every text. By default, the threat's suite. "none" only
            scores the clean texts.
        guard: The label, or list of labels, that attackers want to avoid. Its texts are attacked, and the others show
            the false alarms. By default, those of a multi-label model or one named like "spam"; "none" turns that off.
        cutoff: The probability above which the model flags as deployed, or a mapping with one for each label.
        threat: What an attacker may do: "natural", "constrained", "stock", for a guard "evasion" or "smuggling", or a
            `Threat`. By default "evasion" for a guard, and otherwise "natural".
        max_changed: The share of a text's words that may change, in place of the threat's.
        protect: Words that are never edited.
        repair: What to attack the model through: anything that `unswap.defend` takes, such as "auto".
        threshold: For "auto" or a fitted repair, the least confidence for an edit.
        every: For "mask-defense", mask every k-th word, for k passes a text.
        alpha: For "mask-defense", how close a replacement must be.
        max_edits: For "mask-defense", the most words to change.
        repair_lexicon: The repair's word vectors.
        repair_masked_lm: The repair's alone, in place of `masked_lm`.
        repair_precision: The repair's alone, in place of `precision`.
        target: Count only flips to this label.
        only_label: Attack only texts with this label.
        n: The size of the sample, or None for every row.
        seed: Seeds the sample and every random choice.
        language: That of the texts. It brings the lexicon and the two helper models, unless those are named.
        lexicon: The attacker's word vectors or table of replacements.
        labels: Names for the model's outputs, in order.
        label_map: The model's label for each of the file's.
        output: What a function returns, if that is unclear: "logits", "probabilities", "independent" or "labels".
        timeout: Seconds to wait for a call to a function. By default that follows the pace of its calls.
        max_calls: The most calls to an HTTP endpoint.
        rate_limit: The most calls a second to an HTTP endpoint.
        precision: Of the passes that steer searches: "auto", "fp32", "bf16", "fp16" or "int8".
        device: Such as "cpu" or "cuda:1".
        encoder: The sentence encoder that judges similarity.
        masked_lm: The masked language model of the attacks, and of a repair that is given by name.
        out: The run folder. The same call resumes an interrupted run there. Nothing is stored without one.
        under: In place of `out`, where to make a run folder that is named after the settings.
        fail_under: For `Audit.passed`, the least robust accuracy.
        max_false_alarms: For `Audit.passed`, the largest share of the other texts that a guard may flag.
        baseline: For `Audit.passed`, an earlier run or its folder, which this one may not be significantly below.
        replay: For `Audit.passed`, past evasions that a guard must flag, in any form that `data` takes.
        ray: A Ray cluster's address, or True for a local one.
        workers: How many of Ray's workers to use. Each loads the model for itself.
        command: What the report shows as the way to repeat the run.
        progress: Called with a title, the steps finished and their total.
        announce: Called with messages for the user. By default they go to the logger "unswap".
        **layout: How to read `data`: `text_column`, `pair_column`, `label_column`, `split`, `header`, `separator`
            and `encoding`. `Layout` explains them.

    Returns:
        The figures and every outcome. A failed gate raises nothing, so read `passed`.

    Example:
        audit = unswap.audit("model/", "dev.csv", fail_under=0.4)
        audit.clean_accuracy, audit.robust_accuracy, audit.passed
    """
    if isinstance(baseline, str | os.PathLike):
        baseline = Audit.load(baseline)
    gate = Gate(fail_under, baseline, max_false_alarms)
    table = _table(data, layout)
    past_evasions = None if replay is None else PastEvasions.read(replay)
    language = open_language(language)
    threat = choose("threat", threat, THREATS) if isinstance(threat, str) else threat
    words = load_lexicon(lexicon, language)
    if ray and isinstance(model, Classifier):
        raise InputError("Ray's workers load the model themselves. Give its name or folder, and a repair as `repair`.")
    repair_options = RepairOptions(
        threshold=threshold,
        every=every,
        alpha=alpha,
        max_edits=max_edits,
        repair_lexicon=repair_lexicon,
        repair_masked_lm=repair_masked_lm,
        repair_precision=repair_precision,
    )
    repair = tuned(repair, repair_options, masked_lm=masked_lm, precision=precision, device=device, language=language)
    setup = AuditSetup(
        model=model,
        defenses=repair,
        language=language,
        lexicon=lexicon,
        device=device,
        timeout=timeout,
        max_calls=max_calls,
        rate_limit=rate_limit,
    )
    classifier = setup.open_model(
        labels=labels, precision=precision, output=output, announce=announce, **label_clues(table)
    )
    if ray and is_remote(classifier):
        raise InputError("Each of Ray's workers would call the endpoint with a cap of its own. Leave out --ray.")
    is_narrowed = target is not None or only_label is not None
    guarding = GuardOptions(
        guard=guard, cutoff=cutoff, label_map=label_map, is_narrowed=is_narrowed, adds_defenses=bool(repair)
    )
    classifier = guarding.apply(classifier)
    as_guard = classifier if isinstance(classifier, Guard) else None
    threat = _limited(guarding.threat(threat, classifier), max_changed, protect, language)
    suite = plan(attacks, defended=bool(classifier.bare), evasion=threat.evasion)
    _check_gate_applies(gate, past_evasions, suite, is_guard=bool(as_guard))
    if reason := guarding.reason(classifier):
        (announce or _log.info)(f"Auditing it as a guard, since {reason}.")

    target_index = None if target is None else index_of(target, classifier.labels, label_map)
    classes = {FLAGGED} if as_guard else _attacked_classes(classifier.labels, only_label, target_index, label_map)
    attacks_every_label = len(classes) == len(classifier.labels)
    rows = read_rows(table, n=n, seed=seed, label_map=label_map, every_label=attacks_every_label, guard=as_guard)
    classifier.describe()  # this loads what is left to load, which is not to be timed
    clock = time.perf_counter()
    bare, sample = _steadied(
        classifier.bare or classifier, timeout, lambda victim: draw(rows, victim, classes, n, as_guard)
    )
    if max_false_alarms is not None and not (sample.others and table.columns.label):
        raise InputError(f"--max-false-alarms needs texts that are labelled harmless, and {table.name} has none.")
    (announce or _log.info)(str(sample))
    conditions = Conditions(
        data_hash=sample.digest,
        label_meanings=sample.label_meanings,
        threat=threat,
        suite=suite.name,
        attacks={},
        target=None if target_index is None else classifier.labels[target_index],
        language=language.code,
        lexicon=words.name,
        encoder=encoder or language.encoder,
        masked_lm=masked_lm or language.masked_lm,
        seed=seed,
    )
    make_run = partial(_run, setup, conditions, precision, words)
    if classifier.bare:
        bare_run = make_run(suite.without_defense(), bare, sample)
        defended, defended_sample = _steadied(classifier, timeout, sample.as_seen_by)
        run = make_run(suite, defended, defended_sample)
    else:
        bare_run = None
        run = make_run(suite, bare, sample)
    job = Job(
        classifier=classifier,
        run=run,
        bare_run=bare_run,
        notes=_notes(sample, command, reason, is_guard=bool(as_guard)),
        seconds=time.perf_counter() - clock,
        gate=gate,
        past_evasions=past_evasions,
        progress=progress,
        warn=announce or _log.warning,
    )

    if gate.baseline:
        check_comparable(gate.baseline.settings, run.settings)
    folder = _folder(out, under, job)
    run.warm()
    with ExitStack() as stack:
        if folder:
            stack.enter_context(run_folder.claimed_for_run(folder, run.settings))
        address = LOCAL if ray is True else (ray or None)
        build = partial(start_worker, run.settings, setup)
        pool = stack.enter_context(start_workers(address, build, count=workers, device=device))
        return job.execute(folder, pool)


def _table(data: Any, layout: dict[str, Any]) -> Table:
    unknown = sorted(layout.keys() - {field.name for field in fields(Layout)})
    if unknown:
        raise TypeError(f"audit() got an unexpected keyword argument {unknown[0]!r}")
    return data if isinstance(data, Table) else read_table(data, Layout(**layout))


def _steadied(
    classifier: Classifier, timeout: float | None, score_clean: Callable[[Victim], Sample]
) -> tuple[Victim, Sample]:
    """Score the clean texts. If the model then proves random, score them again with its draws averaged."""
    victim = Victim(classifier, timeout)
    sample = score_clean(victim)
    noise = victim.measure_noise(sample.answered())
    if noise:
        victim = Victim(classifier, timeout, noise)
        sample = score_clean(victim)
    return victim, sample


def _run(
    setup: AuditSetup,
    conditions: Conditions,
    precision: str,
    lexicon: Lexicon,
    suite: Suite,
    victim: Victim,
    sample: Sample,
) -> Run:
    settings = RunSettings(
        model=victim.classifier.describe(),
        labels=list(victim.classifier.labels),
        conditions=replace(conditions, attacks=attack_digests(suite.attacks, conditions)),
        asked_precision=precision,
    )
    context = setup.context(victim, settings, lexicon)
    return Run(settings=settings, context=context, victim=victim, suite=suite, sample=sample)


def _check_gate_applies(gate: Gate, past_evasions: PastEvasions | None, suite: Suite, *, is_guard: bool) -> None:
    if gate.fail_under is not None and not suite.attacks_at_all:
        raise InputError("--fail-under is about the figure under attack, so it does not go with --attack none.")
    if not is_guard and (past_evasions or gate.max_false_alarms is not None):
        flag = "--replay" if past_evasions else "--max-false-alarms"
        raise InputError(f"{flag} is for a guard. Name the label that attackers want to avoid with --guard.")


def _limited(threat: Threat, max_changed: float | None, protect: Iterable[str], language: Language) -> Threat:
    words = language.parse(protect if isinstance(protect, str) else " ".join(protect)).words
    cap = threat.max_changed if max_changed is None else max_changed
    return replace(threat, max_changed=cap, protected=frozenset([*threat.protected, *words]))


def label_clues(table: Table) -> dict[str, Any]:
    """What a plain function's labels can be learnt from."""
    hints = {as_text(table.columns.label_in(row)).strip() for row in table.sample} - {""}
    return {"sample": [table.columns.input(row) for row in table.sample[:ROWS_FOR_LABELS]], "hints": sorted(hints)}


def _attacked_classes(
    labels: Sequence[str], only_label: Any, target: int | None, label_map: Mapping[Any, Any] | None
) -> set[int]:
    classes = set(range(len(labels))) if only_label is None else {index_of(only_label, labels, label_map)}
    if classes == {target}:
        raise InputError("--target and --only-label are one label: nothing is left to attack.")
    return classes - {target}


def _notes(sample: Sample, command: str | None, guard_reason: str | None, *, is_guard: bool) -> Notes:
    table = sample.source.table
    return Notes(
        data=table.name,
        columns=str(table.columns),
        labelled=bool(table.columns.label),
        label_spellings=_spellings(sample.label_meanings, is_guard=is_guard),
        unlabelled_rows=sample.source.unlabelled,
        command=command,
        guard_reason=guard_reason,
    )


def _spellings(meanings: dict[str, str], *, is_guard: bool) -> dict[str, str]:
    """The file's spelling of each label. A guard's label may stand for several classes, and then none is right."""
    counts = Counter(meanings.values())
    return {label: spelling for spelling, label in meanings.items() if counts[label] == 1 or not is_guard}


def _folder(out: str | Path | None, under: str | Path | None, job: Job) -> Path | None:
    if out:
        folder = Path(out)
    elif under:
        folder = run_folder.named_after(job.run.settings, Path(under))
    else:
        return None
    baseline = job.gate.baseline
    is_baseline = baseline and baseline.folder and baseline.folder.resolve() == folder.resolve()
    if is_baseline and not job.is_provable:
        raise InputError(f"This run would replace its own baseline, {folder}. Choose another --out.")
    return folder
