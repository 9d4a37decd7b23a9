"""Fit evidence to a task, and try it on harmless rows that it has not seen."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from statistics import median

import numpy as np

from unswap.core.text import Input, last_field, with_last_field
from unswap.defenses.backstop.evidence import Evidence
from unswap.defenses.backstop.skeleton import LETTER, STRANGE, spelling
from unswap.defenses.backstop.terms import Term
from unswap.hardening.alarms import Leads, Trial
from unswap.hardening.candidate import Task
from unswap.hardening.evidence.fit import fit_evidence
from unswap.hardening.harmless import joined, padded, quiet, texts_of, up_to
from unswap.hardening.salad import Salad

FOLDS = 3
FOLDS_FOR_FEW = 8  # with few rows, a fit that lacks a third of them is much worse than the mean
FEW = 50_000  # characters of harmless rows
WINDOW = 4  # times the usual length of a flagged text, so that padding between its sentences seldom parts them
SHORTEST_WINDOW = 400
LONGEST_WINDOW = 2000
MOST_FLAGGED = 600_000  # characters that are trained on
MOST_HARMLESS = 2_000_000
SALAD = 3  # sentences to train on for each harmless row, within these bounds
SALAD_BOUNDS = 1500, 6000
MOST_REPEATS = 5  # of a harmless row in training
PADDING = 1000  # sentences of salad
SUSPECT_ROWS = 0.15  # the shares of harmless texts that the model is asked about
SUSPECT_SALAD = 0.02
MOST_ASKED = 60_000  # characters
# Two letters close together that cannot be read. Such a text is flagged outright, unless harmless rows have them.
UNREADABLE = {Term("shape", STRANGE + STRANGE): 50.0, Term("shape", STRANGE + LETTER + STRANGE): 50.0}
RARELY = 0.001

_SENTENCE_GAP = re.compile(r"(?<=[.!?\n])\s+")


def cross_fitted(task: Task, bare: Leads, salad: Salad, rng: Random) -> tuple[Evidence, list[Trial]]:
    """The mean of a few fits, each without some of the harmless rows. Those then help to set the bar."""
    flagged = list(map(last_field, texts_of(task.fit, 1, rng)))
    window = int(np.clip(WINDOW * median(map(len, flagged)), SHORTEST_WINDOW, LONGEST_WINDOW))
    harmless = up_to(MOST_HARMLESS, texts_of(task.fit, 0, rng))
    flagged = up_to(MOST_FLAGGED, [text[:window] for text in _without_padding(flagged, harmless)])
    sentences = salad.sentences(int(np.clip(SALAD * len(harmless), *SALAD_BOUNDS)), rng)
    made_up = [with_last_field(harmless[0], text) for text in sentences]
    alphabet = task.language.alphabet.lower()

    # What the model flags anyway is no new false alarm, and holding it low would blunt the best evidence.
    rough = fit_evidence(flagged, _long(harmless + made_up, window, rng), window, alphabet, rng, rounds=0)
    excused = _flagged_anyway(harmless, SUSPECT_ROWS, rough, bare)
    excused |= _flagged_anyway(made_up, SUSPECT_SALAD, rough, bare)
    unreadable = _unreadable(task, window)

    # A few rows would be drowned by the salad.
    repeats = int(np.clip(_length(made_up) // _length(harmless), 1, MOST_REPEATS))
    fits = []
    trials = []
    folds = FOLDS_FOR_FEW if _length(harmless) < FEW else FOLDS
    for fold in range(folds):
        seen = [text for at, text in enumerate(harmless) if at % folds != fold]
        passed = [text for text in seen * repeats + made_up if text not in excused]
        fit = fit_evidence(flagged, _long(passed, window, rng), window, alphabet, rng)
        fits.append(replace(fit, weights={**fit.weights, **unreadable}))
        trials.append(_trials(fits[-1], harmless[fold::folds], excused, salad, rng))
    evidence = _mean(fits)
    trials.append(_trials(evidence, texts_of(task.tune, 0, rng), excused, salad, rng))
    return evidence, [_together(alike) for alike in zip(*filter(None, trials))]


def _without_padding(flagged: list[str], harmless: list[Input]) -> list[str]:
    """A sentence that a harmless row has too is no evidence, whichever fit is without that row."""
    known = {spelling(sentence) for text in harmless for sentence in _SENTENCE_GAP.split(last_field(text))}
    return [" ".join(own for own in _SENTENCE_GAP.split(text) if spelling(own) not in known) for text in flagged]


def _unreadable(task: Task, window: int) -> dict[Term, float]:
    harmless = [last_field(example.text) for example in [*task.fit, *task.tune] if not example.label_index]
    is_unreadable = Evidence(UNREADABLE, window, bar=0.0).leads(harmless) > 0
    return UNREADABLE if is_unreadable.mean() <= RARELY else {}


def _length(texts: Sequence[Input]) -> int:
    return max(sum(len(last_field(text)) for text in texts), 1)


def _long(texts: Sequence[Input], window: int, rng: Random) -> list[str]:
    return joined(list(map(last_field, texts)), window, rng)


def _flagged_anyway(texts: list[Input], share: float, evidence: Evidence, bare: Leads) -> set[Input]:
    """Of the `share` of `texts` with the most evidence."""
    order = np.argsort(-evidence.leads(list(map(last_field, texts))), kind="stable")
    suspects = up_to(MOST_ASKED, [texts[at] for at in order[: round(share * len(texts))]])
    return {text for text, lead in zip(suspects, bare(suspects)) if lead > 0}


def _trials(evidence: Evidence, rows: list[Input], excused: set[Input], salad: Salad, rng: Random) -> list[Trial]:
    """On the rows as they are, between a few others, and in enough salad to fill a window."""
    if not rows:
        return []
    own = list(map(last_field, rows))
    leads = evidence.leads(own)
    trials = [Trial(rows, rows, leads)]
    half = evidence.window // 2
    others = [last_field(row) for row in rows if row not in excused] or own
    for padding, characters in (others, min(int(median(map(len, own))), half)), (salad.sentences(PADDING, rng), half):
        texts = padded(rows, quiet(padding, evidence.leads(padding)), characters, rng)
        trials.append(Trial(rows, texts, evidence.leads(list(map(last_field, texts)))))
    return trials


def _together(trials: Sequence[Trial]) -> Trial:
    rows = [row for trial in trials for row in trial.rows]
    texts = [text for trial in trials for text in trial.texts]
    return Trial(rows, texts, np.concatenate([trial.leads for trial in trials]))


def _mean(fits: Sequence[Evidence]) -> Evidence:
    weights: dict[Term, float] = defaultdict(float)
    for fit in fits:
        for term, weight in fit.weights.items():
            weights[term] += weight / len(fits)
    return replace(fits[0], weights=dict(weights))
