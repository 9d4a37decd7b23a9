"""Mask-Defense's own measures: a repair applied once to attacks that were made against the bare model."""

from collections.abc import Sequence
from functools import partial
from random import Random
from statistics import fmean
from typing import NamedTuple

from unswap.auditing.victim import Victim
from unswap.core.classifier import Classifier
from unswap.core.engine import ServiceError
from unswap.core.outcome import Outcome
from unswap.core.retries import PassingError
from unswap.core.text import Input, last_field
from unswap.defenses.defended import defenses_of, rewritten
from unswap.defenses.repair_first import RepairFirst
from unswap.errors import RunError
from unswap.language.candidates import Candidates
from unswap.language.load import load_lexicon
from unswap.results.figures import interval, worst_cases
from unswap.results.summary import RepairedText, RepairFigures, RepairShare
from unswap.search.context import AttackContext

BLOCK = 256
CONTROL_SWAPS = 3
CONTROL_CANDIDATES = 5  # the nearest words, of which one is drawn


class _Input(NamedTuple):
    outcome: Outcome
    attack: str | None  # None for the clean text
    text: Input


def replay(
    defended: Classifier, victim: Victim, bare: Victim, outcomes: Sequence[Outcome], context: AttackContext
) -> list[RepairedText]:
    """A record for each win against the bare model, and for each clean text that it got right.

    `victim` is `defended`, asked patiently.
    """
    inputs = _inputs(outcomes)
    records = []
    for start in range(0, len(inputs), BLOCK):
        records += _replay_block(inputs[start : start + BLOCK], defended, victim, bare, context)
    return records


def are_records_of(records: Sequence[RepairedText], outcomes: Sequence[Outcome]) -> bool:
    """Whether stored records are all that `replay` makes of these outcomes. Their file may have been cut."""
    stored = [(record["row"], record["attack"]) for record in records]
    return stored == [(given.outcome.row, given.attack) for given in _inputs(outcomes)]


def repair_figures(records: Sequence[RepairedText]) -> RepairFigures:
    attacked = [record for record in records if record["attack"]]
    names = dict.fromkeys(str(record["attack"]) for record in attacked)
    return {
        "clean": _share([record for record in records if not record["attack"]]),
        "attacked": _share(attacked),
        "attacks": {name: _share([record for record in attacked if record["attack"] == name]) for name in names},
    }


def _inputs(outcomes: Sequence[Outcome]) -> list[_Input]:
    right = [outcome for outcome in worst_cases(outcomes) if outcome.predicted == outcome.label]
    wins = [outcome for outcome in outcomes if outcome.outcome == "broken"]
    wins.sort(key=lambda outcome: (outcome.row, outcome.attack))
    inputs = [_Input(outcome, None, outcome.input) for outcome in right]
    return inputs + [_Input(win, win.attack, win.adversarial_input) for win in wins]


def _check_in_order(what: str, results: Sequence[object]) -> None:
    """An outage says nothing about a text, so it may not count for or against the repair."""
    for result in results:
        if isinstance(result, PassingError):
            raise RunError(f"The {what} is out of order ({result}). The same command tries again.")


def _replay_block(
    inputs: list[_Input], defended: Classifier, victim: Victim, bare: Victim, context: AttackContext
) -> list[RepairedText]:
    texts = [given.text for given in inputs]
    results = bare.retrier.each(partial(rewritten, defended), texts)
    _check_in_order("repair", results)
    failed = [isinstance(result, ServiceError) for result in results]
    repaired = [text if has_failed else result for text, result, has_failed in zip(texts, results, failed)]
    before = context.embed(list(map(last_field, texts)))
    after = context.embed(list(map(last_field, repaired)))
    only_repairs = all(type(defense) is RepairFirst for defense in defenses_of(defended))
    # Any other defense may do more than rewrite. A repair is too slow to run twice.
    answers = bare.predict(repaired) if only_repairs else victim.predict(texts)
    control_answers = bare.predict([_randomly_swapped(text, context) for text in texts])
    _check_in_order("model", answers + control_answers)
    records = []
    for index, given in enumerate(inputs):
        label = bare.classifier.labels.index(given.outcome.label)
        record = RepairedText(
            row=given.outcome.row,
            attack=given.attack,
            repaired_text=last_field(repaired[index]),
            correct=not failed[index] and bare.label_of(answers[index]) == label,
            control_correct=bare.label_of(control_answers[index]) == label,
            similarity=float((before[index] * after[index]).sum()),
        )
        records.append(record)
    return records


def _share(records: Sequence[RepairedText]) -> RepairShare:
    correct = [record["correct"] for record in records]
    return RepairShare(
        texts=len(records),
        interval=interval(sum(correct), len(records)),
        correct=_mean(correct),
        control=_mean([record["control_correct"] for record in records]),
        similarity=_mean([record["similarity"] for record in records]),
    )


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _randomly_swapped(value: Input, context: AttackContext) -> Input:
    """The control that a repair must beat: three words changed to synonyms, with no thought at all."""
    language = context.language
    text = language.parse(value)
    rng = Random(f"{context.seed} {value!a}")
    candidates = Candidates(language, load_lexicon(None, language), count=CONTROL_CANDIDATES, min_cosine=-1)
    known = [at for at, word in enumerate(text.words) if word in candidates.lexicon and not language.is_stop_word(word)]
    positions = rng.sample(known, min(CONTROL_SWAPS, len(known)))
    near = candidates.neighbors([text.original(position) for position in positions])
    return text.with_swaps((position, rng.choice(words)) for position, words in zip(positions, near)).input
