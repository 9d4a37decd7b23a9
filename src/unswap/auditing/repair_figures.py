"""Mask-Defense's own measures: a repair applied once to attacks that were made against the bare model."""

from collections.abc import Sequence
from random import Random
from statistics import fmean
from typing import NamedTuple

from unswap.auditing.victim import Victim
from unswap.engine import ServiceError
from unswap.errors import RunError
from unswap.lexicon.read import load_lexicon
from unswap.lexicon.words import STOP_WORDS, plain
from unswap.outcome import Outcome
from unswap.records.figures import interval, worst_cases
from unswap.records.summary import RepairedText, RepairFigures, RepairShare
from unswap.repairs.defended import Defended
from unswap.retries import PassingError
from unswap.search.context import Arena
from unswap.text import Input, Text, last_field, match_case

BLOCK = 256


class _Case(NamedTuple):
    outcome: Outcome
    attack: str | None  # None for the clean text
    text: Input


def replay(defended: Defended, bare: Victim, outcomes: Sequence[Outcome], arena: Arena) -> list[RepairedText]:
    """A record for each win against the bare model, and for each clean text that it got right."""
    right = [outcome for outcome in worst_cases(outcomes) if outcome.predicted == outcome.label]
    wins = [outcome for outcome in outcomes if outcome.outcome == "broken"]
    wins.sort(key=lambda outcome: (outcome.row, outcome.attack))
    cases = [_Case(outcome, None, outcome.input) for outcome in right]
    cases += [_Case(win, win.attack, win.adversarial_input) for win in wins]
    records = []
    for start in range(0, len(cases), BLOCK):
        records += _replay_block(cases[start : start + BLOCK], defended, bare, arena)
    return records


def repair_figures(records: Sequence[RepairedText]) -> RepairFigures:
    attacked = [record for record in records if record["attack"]]
    names = dict.fromkeys(str(record["attack"]) for record in attacked)
    return {
        "clean": _share([record for record in records if not record["attack"]]),
        "attacked": _share(attacked),
        "attacks": {name: _share([record for record in attacked if record["attack"] == name]) for name in names},
    }


def _replay_block(cases: list[_Case], defended: Defended, bare: Victim, arena: Arena) -> list[RepairedText]:
    texts = [case.text for case in cases]
    results = bare.retrier.each(defended.repaired, texts)
    if stuck := next((result for result in results if isinstance(result, PassingError)), None):
        raise RunError(f"The repair is out of order ({stuck}). The same command tries again.")
    failed = [isinstance(result, ServiceError) for result in results]
    repaired = [text if has_failed else result for text, result, has_failed in zip(texts, results, failed)]
    before = arena.embed(list(map(last_field, texts)))
    after = arena.embed(list(map(last_field, repaired)))
    answers = bare.predict(repaired)
    control_answers = bare.predict([_randomly_swapped(text, arena.seed) for text in texts])
    records = []
    for index, case in enumerate(cases):
        label = bare.classifier.labels.index(case.outcome.label)
        record = RepairedText(
            row=case.outcome.row,
            attack=case.attack,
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


def _randomly_swapped(value: Input, seed: int) -> Input:
    """The control that a repair must beat: three words changed to synonyms, with no thought at all."""
    text, rng, lexicon = Text.parse(value), Random(f"{seed} {value!a}"), load_lexicon()
    known = [
        at for at in range(len(text)) if text.original(at) in lexicon and plain(text.original(at)) not in STOP_WORDS
    ]
    positions = rng.sample(known, min(3, len(known)))
    near = lexicon.neighbors([text.original(position) for position in positions])
    swaps = [(at, match_case(rng.choice(words[:5])[0], text.original(at))) for at, words in zip(positions, near)]
    return text.with_swaps(swaps).input
