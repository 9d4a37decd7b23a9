"""The defenses that a guard can get, each calibrated to the clean budget."""

from collections.abc import Sequence
from random import Random

import numpy as np

from unswap.core.text import Input, last_field, with_last_field
from unswap.data.examples import Example
from unswap.defenses.backstop.backstop import Backstop
from unswap.defenses.defended import behind
from unswap.defenses.defense import Defense
from unswap.defenses.repair_first import RepairFirst
from unswap.defenses.score import Score
from unswap.defenses.windows import Windows
from unswap.hardening.alarms import Leads, Trial
from unswap.hardening.candidate import Candidate, Task
from unswap.hardening.evidence.cross_fit import cross_fitted
from unswap.hardening.harmless import padded, quiet, word_salad
from unswap.repairs.decoder import Decoder

BACKSTOP_SHARE = 0.7  # of the budget for false alarms, when windows need some too
DECODER_SHARE = 0.5  # of either budget, at most
FEWEST_ROWS = 10  # of each kind, for a backstop
MOST_CHARACTERS = 80_000  # of the rows of each kind that the model is asked about
PADDING_ROWS = 50


def guard_candidates(task: Task) -> list[Candidate]:
    """The strongest comes first. A backstop and windows only add flags, so only the decoder can cost recall."""
    rng = Random(task.seed)
    budget = task.max_clean_loss
    bare = Leads(Score.of(task.model, task.flagging, fast=True))
    harmless = _sample(task, 0, rng)
    if not harmless:
        return []
    task.announce("Setting the cut-off for windows.")
    decoder, spent = _decoder(task, harmless, _sample(task, 1, rng), bare)
    window_trials = _window_trials(task, decoder, harmless, rng)

    def in_front(share: float) -> list[Defense]:
        margin = max(0.0, *(trial.cutoff(share, bare) for trial in window_trials))
        return [*decoder, Windows(margin=margin)]

    name = "decode, windows" if decoder else "windows"
    without_backstop = Candidate(name, in_front(budget - spent))
    if min(len(_texts(task.fit, label)) for label in (0, 1)) < FEWEST_ROWS:
        return [without_backstop]
    task.announce("Fitting the backstop.")
    evidence, trials = cross_fitted(task, bare, rng)

    def backstop(share: float) -> Backstop:
        return Backstop(evidence.raised(max(trial.cutoff(share, bare) for trial in trials)))

    left = budget - spent
    return [
        Candidate(f"backstop, {name}", [backstop(BACKSTOP_SHARE * left), *in_front((1 - BACKSTOP_SHARE) * left)]),
        Candidate("backstop", [backstop(budget)]),
        without_backstop,
    ]


def _texts(examples: Sequence[Example], label: int) -> list[Input]:
    return [example.text for example in examples if example.label_index == label]


def _sample(task: Task, label: int, rng: Random) -> list[Input]:
    """Neither windows nor the decoder are trained, so rows for fitting may make up for too few for tuning."""
    spare = _texts(task.fit, label)
    texts = _texts(task.tune, label) + rng.sample(spare, len(spare))
    lengths = np.cumsum([len(last_field(text)) for text in texts])
    return texts[: np.searchsorted(lengths, MOST_CHARACTERS) + 1]


def _decoder(task: Task, harmless: list[Input], flagged: list[Input], bare: Leads) -> tuple[list[Defense], float]:
    """The decoder and the share of false alarms that it adds, or nothing if it costs too much."""
    decoder = RepairFirst(Decoder(language=task.language))

    def rise(texts: list[Input]) -> float:
        changed = {text: new for text, new in zip(texts, decoder.rewrite(texts)) if new != text}
        flags = np.count_nonzero(bare(list(changed.values())) > 0) - np.count_nonzero(bare(list(changed)) > 0)
        return flags / max(len(texts), 1)

    false_alarms = max(rise(harmless), 0)
    if max(false_alarms, -rise(flagged)) > DECODER_SHARE * task.max_clean_loss:
        return [], 0
    return [decoder], false_alarms


def _window_trials(task: Task, decoder: list[Defense], harmless: list[Input], rng: Random) -> list[Trial]:
    """On the rows as they are, and padded. The model may know the rows by heart, but not the word salad."""
    score = Score.of(behind(decoder, task.model, task.flagging), task.flagging, fast=True)
    padding = []
    for pieces in [list(map(last_field, harmless[:PADDING_ROWS])), word_salad(task.language, PADDING_ROWS, rng)]:
        pieces = [" ".join(piece.split()[:20]) + "." for piece in pieces]
        padding += quiet(pieces, score.lead(score([with_last_field(harmless[0], piece) for piece in pieces])))
    texts = harmless + padded(harmless, padding, rng)
    read = decoder[0].rewrite(texts) if decoder else texts
    score = Score.of(task.model, task.flagging, fast=True)
    leads = np.array([-np.inf if best is None else score.lead(best) for best in Windows().best(read, score)])
    return [
        Trial(harmless, texts[at : at + len(harmless)], leads[at : at + len(harmless)]) for at in (0, len(harmless))
    ]
