"""unswap's own repair: a noisy channel. It needs no training, and a few masked passes for a text of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unswap.errors import InputError
from unswap.language.lexicon import WordVectors
from unswap.language.load import load_vectors
from unswap.language.usage import Usage
from unswap.models.masked_lm import DEFAULT_MASKED_LM, Guess, MaskedLM, Question, masked_lm
from unswap.repairs.noisy_channel.candidate_index import Origins, Sources
from unswap.repairs.noisy_channel.decide import check_threshold, repaired
from unswap.repairs.noisy_channel.parse import Reading, read
from unswap.repairs.noisy_channel.weights import fitted_channel
from unswap.repairs.repair import Portable, Repaired
from unswap.repairs.revision import revision

SUSPECT = -4.0  # the log-odds, without context, above which a word is worth a mask
MASKED = 0.15  # the share of a text's words that one pass may hide, if more passes are allowed


@dataclass(frozen=True, kw_only=True)
class AutoRepair(Portable):
    """Replace each word that was tampered with, at a chance of `threshold` or more, by its likeliest origin.

    Suspect words are masked in `passes` passes at most. A text without any costs no pass.
    """

    threshold: float = 0.15
    passes: int = 3
    model: str = DEFAULT_MASKED_LM
    lexicon: str | Path | WordVectors | None = None
    precision: str = "auto"
    device: str | None = None

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        if self.passes < 1:
            raise InputError(f"The repair needs at least 1 pass, not {self.passes}.")

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        readings, channel = read(texts, self.sources), self.sources.channel
        return [
            repaired(
                reading, {at: channel.in_context(reading.origins[at].kinds, own[at]) for at in own}, self.threshold
            )
            for reading, own in zip(readings, self.evidence(readings))
        ]

    def describe(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("threshold", "passes", "model")}
        return {
            "name": "auto",
            **settings,
            "revision": self._revision,
            "lexicon": self.sources.vectors.name,
            "precision": self._lm.runner.precision,
        }

    def evidence(self, readings: Sequence[Reading]) -> list[dict[int, np.ndarray]]:
        """For each text's suspect words, a row of features for each origin."""
        asked = [(index, *question) for index, one in enumerate(readings) for question in self._questions(one)]
        found: list[dict[int, np.ndarray]] = [{} for _ in readings]
        for (index, group, _), guesses in zip(asked, self._lm.ask([question for *_, question in asked])):
            text, origins = readings[index].text, readings[index].origins
            for position, guess in zip(group, guesses):
                found[index][position] = self._features(text.word(position), origins[position], guess)
        return found

    def _questions(self, reading: Reading) -> list[tuple[list[int], Question]]:
        suspects = [position for position, origins in reading.origins.items() if origins.total > SUSPECT]
        if not suspects:
            return []
        text, reader = reading.text, self._lm.reader
        string, spans = text.string, text.current_spans()
        passes = min(self.passes, -int(-len(suspects) // max(MASKED * len(text), 1)))
        questions = []
        for group in reader.pieces([string])[0].groups({at: spans[at] for at in suspects}, passes):
            words = [(text.word(at), *reading.origins[at].words) for at in group]
            choices = tuple(tuple(reader.tokens(word)[0] for word in own) for own in words)
            questions.append((group, Question(string, tuple(spans[at] for at in group), "word", choices=choices)))
        return questions

    def _features(self, word: str, origins: Origins, guess: Guess) -> np.ndarray:
        """Adds channel.IN_CONTEXT. A word's fit is how much likelier its context makes it, if it is one token."""
        words = (word, *origins.words)
        whole = np.array([len(self._lm.reader.tokens(other)) == 1 for other in words])
        fit = (guess.log_probs[0] - list(map(self.sources.usage.log_share, words))) * whole
        first_piece = guess.log_probs[0, 0] * (not whole[0])
        columns = fit[0], min(fit[0], 0), not whole[0], first_piece, fit[1:], ~whole[1:], word[0].isupper()
        return np.column_stack([origins.features, *np.broadcast_arrays(*columns)])

    @cached_property
    def sources(self) -> Sources:
        return Sources(load_vectors(self.lexicon, "The repair"), Usage(), fitted_channel())

    @cached_property
    def _revision(self) -> str | None:
        return revision(self._lm.fingerprint, self.sources.vectors, self.sources.channel.to_json())

    @cached_property
    def _lm(self) -> MaskedLM:
        return masked_lm(self.model, self.precision, self.device)
