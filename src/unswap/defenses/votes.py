"""The defense in which each word has a bounded say, so that its worst case is known exactly."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from unswap.core.decision import Independent, probabilities
from unswap.core.text import Input
from unswap.defenses.defense import Defense
from unswap.defenses.proof import UNPROVED, Claim
from unswap.defenses.score import Score
from unswap.defenses.vote_table import FULL_VOTE, VoteTable, voters
from unswap.errors import InputError
from unswap.models.guard import FLAGGED, PASSED

FORMAT = 1  # of the settings, the table, and the way in which words are looked up
TABLE = "votes.safetensors"
LOGITS_A_VOTE = 0.5  # for a full one
LARGEST_LOGIT = 1e4  # beside a larger one of the model's, rounding could swallow a narrow lead
LARGEST_COUNT = 10**12  # of a setting, so that sums stay exact in floating point too


@dataclass(frozen=True, kw_only=True, eq=False)
class Votes(Defense):
    """The words of a text vote. If two answers end close together, the model behind has `close` more votes to give.

    The answers are the model's labels. With `flagging`, they are a guard's two sides, passed and flagged, and the model
    is asked about every text, to say which label of the winning side it is.
    """

    kind = "votes"

    table: VoteTable
    head_starts: tuple[int, ...]  # what each answer has before any word votes
    close: int  # a smaller lead than this is a close call
    words: int  # the number of changed words that it was trained for
    flagging: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        numbers = [*self.head_starts, self.close, self.words, *self.flagging]
        if not all(type(number) is int and abs(number) < LARGEST_COUNT for number in numbers):
            raise InputError("The settings of votes are whole numbers.")
        if self.close < 1 or self.words < 1:
            raise InputError(f"close and words are at least 1, not {self.close} and {self.words}.")
        if len(self.head_starts) != self.table.answers or (self.flagging and self.table.answers != 2):
            raise InputError("Votes need a head start for each answer, and a guard has two answers.")

    def logits(self, texts: Sequence[Input], score: Score) -> np.ndarray:
        if self.flagging:
            return self._guard_logits(texts, score)
        if isinstance(score.decision, Independent):
            raise InputError("These votes pick one label, and the model is multi-label. Harden it as a guard.")
        tallies = self.tallies(texts)
        standings = np.zeros(tallies.shape)
        close_calls = np.flatnonzero(contenders(tallies, self.close).sum(-1) > 1).tolist()
        if close_calls:
            logits = tame(score([texts[index] for index in close_calls]))
            if logits.shape[-1] != self.table.answers:
                raise InputError(f"The votes are for {self.table.answers} labels, the model has {logits.shape[-1]}.")
            standings[close_calls] = score.decision.standings(logits)
        wanted = _as_logits(settled(tallies, standings, self.close))
        added_by_cutoff = score.decision.standings(wanted) - wanted
        return wanted - added_by_cutoff

    def tallies(self, texts: Sequence[Input]) -> np.ndarray:
        """(texts, answers): how far each is behind the leader, which is the answer whose lowest lead is highest.

        An answer that beats every other is the leader. If none does, the leader shares 0 with those that beat it.
        """
        tallies = np.zeros((len(texts), self.table.answers), np.int64)
        for index, text in enumerate(texts):
            leads = self._leads(text)
            leader = leads.min(-1).argmax()
            tallies[index] = np.minimum(-leads[leader], 0)
        return tallies

    def claim(self) -> Claim:
        return Claim(
            words=self.words,
            change="replaced, added or removed",
            counting=(
                "A word is any run of two or more characters between white space, and any one word may replace "
                "another. So splitting a word in two, or joining two, can count as two changes."
            ),
            flagging=self.flagging,
        )

    def radii(self, texts: Sequence[Input], most: int) -> list[int]:
        """Exact: one more change makes a close call, which some model behind would answer differently."""
        radii = []
        for text, tally in zip(texts, self.tallies(texts)):
            holds = self.worst_leads(text, int(tally.argmax()), most) >= self.close
            radii.append(int(np.flatnonzero(holds).max(initial=UNPROVED)))
        return radii

    def worst_leads(self, text: Input, answer: int, most: int) -> np.ndarray:
        """The lowest lead that `answer` can be left with when 0, 1, ... `most` words change."""
        leads = self._leads(text)[answer] - self.table.worst_losses(_single(text), answer, most)
        return np.delete(leads, answer, axis=-1).min(-1)

    def words_changed(self, original: Input, edited: Input) -> int:
        """Moving a word changes no vote, so it is free."""
        before = Counter(voters(_single(original)))
        after = Counter(voters(_single(edited)))
        removed = (before - after).total()
        added = (after - before).total()
        return max(removed, added)

    def describe(self) -> dict[str, Any]:
        revision = hashlib.sha256(repr(self._settings()).encode()).hexdigest()[:16]
        return {"name": self.kind, "words": self.words, "close": self.close / FULL_VOTE, "revision": revision}

    def save(self, folder: Path) -> dict[str, Any]:
        self.table.save(folder / TABLE)
        return self._settings()

    @classmethod
    def load(cls, settings: dict[str, Any], folder: Path) -> Self:
        damaged = f"The settings of the votes in {folder} are damaged. Restore them, or harden the model again."
        if not isinstance(settings, dict) or not {"format", "table"} <= settings.keys():
            raise InputError(damaged)
        if settings["format"] != FORMAT:
            raise InputError(f"The votes in {folder} are in the format of another release of unswap. Upgrade it.")
        table = VoteTable.load(folder / TABLE, settings["table"])
        try:
            return cls(
                table=table,
                head_starts=tuple(settings["head_starts"]),
                close=settings["close"],
                words=settings["words"],
                flagging=tuple(settings["flagging"]),
            )
        except (KeyError, TypeError, InputError):
            raise InputError(damaged) from None

    def _leads(self, text: Input) -> np.ndarray:
        return self.table.leads(_single(text)) + np.subtract.outer(self.head_starts, self.head_starts)

    def _guard_logits(self, texts: Sequence[Input], score: Score) -> np.ndarray:
        if score.flagging != self.flagging:
            raise InputError(
                "These votes were fitted to guard other labels. Give the --guard that they were made with."
            )
        tallies = self.tallies(texts)
        logits = tame(score(texts))
        sides = _as_logits(settled(tallies, guard_standings(score.lead(logits)), self.close))
        return score.with_lead(logits, sides[:, FLAGGED] - sides[:, PASSED])

    def _settings(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "table": self.table.digest,
            "head_starts": list(self.head_starts),
            "close": self.close,
            "words": self.words,
            "flagging": list(self.flagging),
        }


def contenders(tallies: np.ndarray, close: int) -> np.ndarray:
    """Whether each answer is near enough to the leader for the model to make it win."""
    return tallies.max(-1, keepdims=True) - tallies < close


def settled(tallies: np.ndarray, standings: np.ndarray, close: int) -> np.ndarray:
    """The tallies, once the model has shared `close` votes among the contenders by its `standings`."""
    shares = probabilities(np.where(contenders(tallies, close), standings, -np.inf))
    return tallies + close * shares


def guard_standings(leads: np.ndarray) -> np.ndarray:
    """Those of a guard's two sides."""
    standings = np.zeros((len(leads), 2))
    standings[:, FLAGGED] = leads
    return standings


def tame(logits: np.ndarray) -> np.ndarray:
    """The model's say is bounded even if its logits are not."""
    return np.nan_to_num(np.asarray(logits, np.float64)).clip(-LARGEST_LOGIT, LARGEST_LOGIT)


def _as_logits(tallies: np.ndarray) -> np.ndarray:
    return (tallies - tallies.max(-1, keepdims=True)) * (LOGITS_A_VOTE / FULL_VOTE)


def _single(text: Input) -> str:
    if not isinstance(text, str):
        raise InputError("Votes count the words of one text, so they cannot judge a sentence pair.")
    return text
