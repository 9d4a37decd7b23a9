"""The defense that asks the classifier about several readings of a text, and pools its answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import softmax

from unswap.core.decision import Independent, decide
from unswap.core.text import Input, last_field, with_last_field
from unswap.defenses.repair_first import RepairFirst
from unswap.defenses.score import Score
from unswap.repairs.rereading.doubts import Readings

if TYPE_CHECKING:  # it loads torch, which the other defenses do without
    from unswap.repairs.rereading.reader import Reader, Rewording

RUNNERS_UP = 4  # other spellings of a text
FLATTER = 0.5  # the power of a spelling's chance that is its weight, since an attacker aims for the unlikely
SURE = 5.0  # the lead, in logits, from which an answer gets no closer look
CLEAR = 2.5  # the same for the bold reading, in a closer look
HIDDEN_PARTS = 3  # readings, each without another part of the words
WEIGHTS = (0.2, 0.3, 0.5)  # of the answer as spelt, of the bold reading's, and of those with a part hidden
# Taken from a guard's lead, so that the bolder readings add few false alarms.
RESPELT = 2.0
REWORDED = 3.0


class _Reading(NamedTuple):
    text: str
    discount: float = 0.0


@dataclass(frozen=True)
class Pooled(RepairFirst):
    """Its repair has a `reader`. A guard's answer is the highest of the readings, and any other model's their mean."""

    kind = "pooled"
    follows_model = True

    def rewrite(self, texts: Sequence[Input]) -> list[Input]:
        """The likeliest spelling."""
        spelt = self._reader.spellings(list(map(last_field, texts)))
        return [with_last_field(text, readings.text) for text, readings in zip(texts, spelt)]

    def preview(self, words: Sequence[str]) -> list[str]:
        return [readings.text for readings in self._reader.spellings_alone(words)]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"pooled": True}

    def logits(self, texts: Sequence[Input], score: Score) -> np.ndarray:
        if not texts:
            return score(texts)
        spelt = self._reader.spellings(list(map(last_field, texts)))
        if score.flagging:
            decoded = [own.text for own in self._reader.steps(list(map(last_field, texts)))]
            logits = _highest_of_spellings(texts, decoded, spelt, score)
        else:
            logits = _mean_of_spellings(texts, spelt, score)
        rows = self._in_doubt(spelt, logits, score)
        if rows:
            rewordings = self._reader.rewordings([spelt[row].text for row in rows])
            pool_again = _highest_of_rewordings if score.flagging else _mean_of_rewordings
            logits[rows] = pool_again([texts[row] for row in rows], rewordings, logits[rows], score)
        return logits

    def _in_doubt(self, spelt: Sequence[Readings], logits: np.ndarray, score: Score) -> list[int]:
        """Attacks end just past the boundary. One that goes far beyond it most often needs a rare word."""
        leads = -score.lead(logits) if score.flagging else _leads(logits, score)
        is_in_doubt = np.abs(leads) < SURE
        sure = np.flatnonzero(leads >= SURE).tolist()
        is_in_doubt[sure] = self._reader.have_odd_words([spelt[row].text for row in sure])
        return np.flatnonzero(is_in_doubt).tolist()

    @property
    def _reader(self) -> Reader:
        return self.repair.reader  # type: ignore[attr-defined]


def _leads(logits: np.ndarray, score: Score) -> np.ndarray:
    """How far each row is from another answer."""
    standings = score.decision.standings(logits)
    if isinstance(score.decision, Independent):
        return np.abs(standings).min(1)
    ranked = np.sort(standings)
    return ranked[:, -1] - ranked[:, -2]


def _are_alike(logits: np.ndarray, others: np.ndarray, score: Score) -> np.ndarray:
    """Whether each row gives the same answer in both."""
    decision = score.decision
    if isinstance(decision, Independent):
        return ((decision.standings(logits) > 0) == (decision.standings(others) > 0)).all(1)
    return decide(decision, logits) == decide(decision, others)


def _answers(texts: Sequence[Input], readings: Sequence[Sequence[str]], score: Score) -> list[np.ndarray]:
    """For each text, the logits of each of its readings. Equal readings are asked about once."""
    inputs = [[with_last_field(text, reading) for reading in own] for text, own in zip(texts, readings)]
    distinct = list(dict.fromkeys(value for own in inputs for value in own))
    found = dict(zip(distinct, np.asarray(score(distinct), np.float64))) if distinct else {}
    return [np.array([found[value] for value in own]) for own in inputs]


def _mean_of_spellings(texts: Sequence[Input], spelt: Sequence[Readings], score: Score) -> np.ndarray:
    """Each doubt adds the mean effect of its choices, so the readings need not cover their combinations."""
    others = [readings.runners_up(RUNNERS_UP) for readings in spelt]
    asked = [[readings.text, *(other.text for other in own)] for readings, own in zip(spelt, others)]
    pooled = []
    for own, logits in zip(others, _answers(texts, asked, score)):
        effects = logits[1:] - logits[0]
        total = logits[0]
        for doubt in dict.fromkeys(other.doubt for other in own):
            rows = [row for row, other in enumerate(own) if other.doubt == doubt]
            weights = softmax(FLATTER * np.log([1, *(own[row].odds for row in rows)]))
            total = total + weights[1:] @ effects[rows]
        pooled.append(total)
    return np.array(pooled)


def _mean_of_rewordings(
    texts: Sequence[Input], rewordings: Sequence[Rewording], first: np.ndarray, score: Score
) -> np.ndarray:
    """If the bold reading clearly confirms an answer, that is enough."""
    bold = np.concatenate(_answers(texts, [[own.bold.string] for own in rewordings], score))
    pooled = (first + bold) / 2
    is_confirmed = _are_alike(first, bold, score) & (_leads(bold, score) > CLEAR)
    rows = np.flatnonzero(~is_confirmed).tolist()
    asked = [_with_parts_hidden(rewordings[row], score.unknown) for row in rows]
    for row, hidden in zip(rows, _answers([texts[row] for row in rows], asked, score)):
        pooled[row] = np.array(WEIGHTS) @ [first[row], bold[row], hidden.mean(0)]
    return pooled


def _with_parts_hidden(rewording: Rewording, unknown: str) -> list[str]:
    """A swap that leaves no trace is gone from one of these."""
    parts = [rewording.kept[part::HIDDEN_PARTS] for part in range(HIDDEN_PARTS)]
    likely = rewording.likely
    hidden = [[likely.word_edit(position, unknown) for position in positions] for positions in parts]
    return [likely.with_edits([*likely.changes, *edits]).string for edits in hidden]


def _highest_of_spellings(
    texts: Sequence[Input], decoded: Sequence[str], spelt: Sequence[Readings], score: Score
) -> np.ndarray:
    """The text as it was written is among them, so a guard catches all that it did without the defense."""
    asked = [
        [_Reading(last_field(text)), _Reading(plain), _Reading(readings.text, RESPELT)]
        + [_Reading(other.text, RESPELT - log(other.odds)) for other in readings.runners_up(RUNNERS_UP)]
        for text, plain, readings in zip(texts, decoded, spelt)
    ]
    answers = _answers(texts, [[reading.text for reading in own] for own in asked], score)
    discounts = [[reading.discount for reading in own] for own in asked]
    return np.array([_highest(logits, own, score) for logits, own in zip(answers, discounts)])


def _highest_of_rewordings(
    texts: Sequence[Input], rewordings: Sequence[Rewording], first: np.ndarray, score: Score
) -> np.ndarray:
    answers = _answers(texts, [[own.likely.string] for own in rewordings], score)
    return np.array([_highest(np.vstack([own, more]), [0, REWORDED], score) for own, more in zip(first, answers)])


def _highest(logits: np.ndarray, discounts: Sequence[float], score: Score) -> np.ndarray:
    leads = score.lead(logits) - discounts
    best = leads.argmax()
    return score.with_lead(logits[best], leads[best])
