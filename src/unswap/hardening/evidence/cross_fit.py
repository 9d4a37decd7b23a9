"""Fit evidence, and try it on harmless rows that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from random import Random

import numpy as np

from unswap.core.text import Input, last_field
from unswap.defenses.backstop.evidence import Evidence
from unswap.hardening.alarms import Leads, Trial
from unswap.hardening.candidate import Task
from unswap.hardening.evidence.fit import fit_evidence
from unswap.hardening.harmless import joined, padded, quiet, word_salad

FOLDS = 3
SALAD = 3000  # sentences
JOINED = 600  # characters


def cross_fitted(task: Task, bare: Leads, rng: Random) -> tuple[Evidence, list[Trial]]:
    """The mean of a few fits, each without some of the harmless rows. Those then help to set the cut-off."""
    flagged = [last_field(example.text) for example in task.fit if example.label_index]
    harmless = [example.text for example in task.fit if not example.label_index]
    rng.shuffle(harmless)
    fits = []
    trials = []
    for fold in range(FOLDS):
        seen = [last_field(text) for at, text in enumerate(harmless) if at % FOLDS != fold]
        long = joined(seen, JOINED, rng) + joined(word_salad(task.language, SALAD, rng), JOINED, rng)
        fits.append(fit_evidence(flagged, long, task.language.alphabet.lower(), rng))
        trials.append(_trials(task, fits[-1], harmless[fold::FOLDS], rng))
    evidence = _mean(fits)
    tune = [example.text for example in task.tune if not example.label_index]
    if tune:
        trials.append(_trials(task, evidence, tune, rng))
    return evidence, [_together(alike) for alike in zip(*trials)]


def _trials(task: Task, evidence: Evidence, rows: list[Input], rng: Random) -> list[Trial]:
    """On the rows as they are, and padded."""
    own = list(map(last_field, rows))
    salad = word_salad(task.language, len(rows), rng)
    leads = evidence.leads(own)
    texts = padded(rows, quiet(own, leads) + quiet(salad, evidence.leads(salad)), rng)
    return [Trial(rows, rows, leads), Trial(rows, texts, evidence.leads(list(map(last_field, texts))))]


def _together(trials: Sequence[Trial]) -> Trial:
    rows = [row for trial in trials for row in trial.rows]
    texts = [text for trial in trials for text in trial.texts]
    return Trial(rows, texts, np.concatenate([trial.leads for trial in trials]))


def _mean(fits: Sequence[Evidence]) -> Evidence:
    weights: Counter = Counter()
    for fit in fits:
        weights.update(fit.weights)
    bars = {length: float(np.mean([fit.bars[length] for fit in fits])) for length in fits[0].bars}
    return Evidence({term: weight / len(fits) for term, weight in weights.items()}, bars)
