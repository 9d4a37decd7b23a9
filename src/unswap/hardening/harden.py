"""`unswap.harden`: from a model and data to a defended model in a folder."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from unswap import defaults
from unswap.auditing.audit import label_clues
from unswap.auditing.guarding import GuardOptions
from unswap.auditing.run import Progress
from unswap.auditing.suite import plan
from unswap.data.layout import Layout
from unswap.data.table import Table, read_table
from unswap.defenses.defended import flagging_of
from unswap.defenses.saved import is_checkpoint
from unswap.errors import InputError
from unswap.hardening import folder
from unswap.hardening.asking import Remembered
from unswap.hardening.auditor import Auditor
from unswap.hardening.job import Job, Wishes
from unswap.hardening.labelling import read_labelled
from unswap.hardening.next_steps import next_steps
from unswap.hardening.result import Hardening
from unswap.hardening.retrain import check_can_retrain
from unswap.hardening.rows import split
from unswap.hardening.sizes import sizes_for
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.loading import load
from unswap.models.cutoffs import Cutoffs
from unswap.models.guard import Guard
from unswap.search.attack import Attack

_log = logging.getLogger("unswap")


def harden(
    model: Any,
    data: Any,
    out: str | Path,
    *,
    guard: Any = None,
    cutoff: Cutoffs | None = None,
    max_clean_loss: float = defaults.MAX_CLEAN_LOSS,
    certify: int | None = None,
    retrain: bool = False,
    epochs: float | None = None,
    validation: Any = None,
    test: Any = None,
    attacks: Sequence[str | Attack] | str | None = None,
    n: int | Literal["auto"] | None = "auto",
    seed: int = 0,
    language: str | Language = DEFAULT_LANGUAGE,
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
    command: str | None = None,
    progress: Progress = lambda *_: None,
    announce: Callable[[str], None] = _log.info,
    **layout: Any,
) -> Hardening:
    """Fit defenses to a model, keep the strongest that costs little on clean text, audit it, and save it.

    Args:
        model: Anything that `unswap.load` takes. It is never changed.
        data: Rows to fit the defenses on, in any form that `unswap.audit` takes.
        out: A new or empty folder. The same call resumes an interrupted run there.
        guard: The label, or list of labels, that attackers want to avoid. By default, those of a multi-label model or
            one named like "spam"; "none" turns that off.
        cutoff: The probability above which the model flags as deployed, or a mapping with one for each label.
        max_clean_loss: The most accuracy on clean text that may be lost. For a guard, it limits both the share of
            texts that are no longer caught and the added false alarms.
        certify: Keep the defense that proves the most texts safe when any this many words are replaced.
        retrain: Also train a copy of a transformers model with `swaps`.
        epochs: For `retrain`. By default 3, and more for a small file.
        validation: Rows to choose among the defenses on, in place of a fifth of `data`.
        test: Rows to audit the choice on, in place of a fifth of `data`.
        attacks: The audit's, in place of the default suite. "none" only scores the clean texts.
        n: The most texts that the audit attacks, or None for all the test rows. By default 200, and fewer for a model
            that is slow.
        seed: Seeds the split and every random choice.
        language: That of the texts.
        labels: Names for the model's outputs, in order.
        label_map: The model's label for each of the file's.
        output: What a function returns, if that is unclear: "logits", "probabilities", "independent" or "labels".
        timeout: Seconds to wait for a call to a function. By default that follows the pace of its calls.
        max_calls: The most calls to an HTTP endpoint.
        rate_limit: The most calls a second to an HTTP endpoint.
        precision: Of the passes that steer searches, and of a repair: "auto", "fp32", "bf16", "fp16" or "int8".
        device: Such as "cpu" or "cuda:1".
        encoder: The sentence encoder that judges similarity.
        masked_lm: The masked language model of the attacks and of a repair.
        command: What the audit's report shows as the way to repeat the run.
        progress: Called with a title, the steps finished and their total.
        announce: Called with messages for the user. By default they go to the logger "unswap".
        **layout: How to read the files: the fields of `Layout`. `split` is for `data` alone.

    Returns:
        What was tried and measured, to print or to read. If no defense is kept, nothing is raised, so read `passed`.

    Example:
        result = unswap.harden(spam_filter, "train.csv", "hardened/", guard="spam")
        print(result)
        unswap.pipeline(unswap.defend(spam_filter, "hardened/"))(["Cl4im your pr1ze"])
    """
    wishes = Wishes(max_clean_loss=max_clean_loss, certify=certify, retrain=retrain, epochs=epochs)
    _check_options(wishes, n)
    out = Path(out)
    folder.check_is_free(out)
    tables = _tables({"data": data, "validation": validation, "test": test}, Layout(**layout))
    language = open_language(language)

    limits: dict[str, Any] = {"timeout": timeout, "max_calls": max_calls, "rate_limit": rate_limit}
    of_the_model: dict[str, Any] = {"labels": labels, "output": output, "precision": precision, "device": device}
    loaded = load(model, announce=announce, **of_the_model, **limits, **label_clues(tables["data"]))
    guarding = GuardOptions(guard=guard, cutoff=cutoff, label_map=label_map, is_narrowed=False)
    deployed = guarding.apply(loaded)
    if reason := guarding.reason(deployed):
        announce(f"Hardening it as a guard, since {reason}.")
    if deployed.bare:
        announce("Its defenses are set aside: hardening starts from the bare model.")
        deployed = deployed.bare
    as_guard = deployed if isinstance(deployed, Guard) else None
    original = Remembered(as_guard.inner if as_guard else deployed)
    auditor = Auditor(
        labels=original.labels,
        flagging=as_guard.flagging if as_guard else (),
        threat=guarding.threat(None, deployed),
        language=language,
        seed=seed,
        timeout=timeout,
        precision=precision,
        device=device,
        encoder=encoder,
        masked_lm=masked_lm,
        progress=progress,
    )
    plan(attacks, defended=True, evasion=auditor.threat.evasion)  # so that a wrong name is refused before the work
    if retrain:
        check_can_retrain(original.inner)

    sizes = sizes_for(original, tries_auto=not (as_guard or certify))
    read = {}
    for name, table in tables.items():
        read[name] = read_labelled(table, auditor.victim(original), as_guard, seed=seed, label_map=label_map)
        announce(str(read[name]))
    drawn = {name: examples.drawn for name, examples in read.items()}
    rows = split(drawn["data"], drawn.get("validation"), drawn.get("test"), most=sizes.clean, is_guard=bool(as_guard))
    announce(f"{rows}.")
    job = Job(
        original=original,
        source=read["data"],
        rows=rows,
        is_test_labelled=bool(tables.get("test", tables["data"]).columns.label),
        wishes=wishes,
        auditor=auditor,
        attacks=attacks,
        sizes=sizes,
        n=sizes.audited if n == "auto" else n,
        notes=_notes_on_rows(tables),
        command=command,
        announce=announce,
    )
    result = job.execute(out)
    if result.model is None:
        return result
    # Only defenses store the labels that flag, and a retrained copy may have none.
    guard_to_name = None if flagging_of(result.model) == auditor.flagging else auditor.guard
    is_stored = is_checkpoint(original.inner)
    steps = next_steps(model, out, is_stored=is_stored, guard=guard_to_name, labels=labels, output=output)
    return replace(result, next_steps=steps)


def _check_options(wishes: Wishes, n: int | str | None) -> None:
    if not 0 <= wishes.max_clean_loss < 1:
        raise InputError(f"--max-clean-loss is a share from 0 to under 1, such as 0.01, not {wishes.max_clean_loss:g}.")
    if wishes.certify is not None and wishes.certify < 1:
        raise InputError(f"--certify is a number of words, at least 1, not {wishes.certify}.")
    if wishes.epochs is not None and not wishes.retrain:
        raise InputError("--epochs is a setting of --retrain. Add that, or leave it out.")
    if isinstance(n, int) and n < 1:
        raise InputError(f"-n, the size of the sample, must be at least 1, not {n}.")


def _tables(sources: dict[str, Any], layout: Layout) -> dict[str, Table]:
    """Of those that were given."""
    tables = {}
    for name, source in sources.items():
        if source is not None or name == "data":
            own_layout = layout if name == "data" else replace(layout, split=None)
            tables[name] = source if isinstance(source, Table) else read_table(source, own_layout)
    if len({table.columns.pair is None for table in tables.values()}) > 1:
        raise InputError("Some of the files have pairs of texts, and some do not. Give files of one kind.")
    return tables


def _notes_on_rows(tables: dict[str, Table]) -> list[str]:
    notes = []
    taken = [name for name in ("validation", "test") if name not in tables]
    if taken:
        notes.append(
            f"The {' and '.join(taken)} rows were taken from the data. If the model was trained on them, "
            "its clean figures here flatter it, and the costs are not those on new text. Give rows that it has not "
            f"seen with {' and '.join(f'--{name}' for name in taken)}."
        )
    else:
        notes.append("If the model was trained on the validation or test rows, its clean figures here flatter it.")
    for table in tables.values():
        if not table.columns.label:
            notes.append(f"{table.name} has no labels, so the model's own answers were taken to be right.")
    return notes
