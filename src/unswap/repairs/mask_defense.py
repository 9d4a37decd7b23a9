"""Mask-Defense (McDermott, Yang and Mao 2023, "Robustifying Language Models with Test-Time Adaptation").

Where the paper is silent: whole words are masked, and one of several pieces has their mean loss; a position where the
model prefers the present word to every passing candidate is left alone and costs no edit; a long text is read in
overlapping passages. Departure, only with `every`: several words are masked in one pass.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from unswap import defaults
from unswap.core import engine
from unswap.core.engine import Request, Search
from unswap.core.text import Text, match_case, plain
from unswap.errors import InputError, RunError
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.lexicon import WordVectors
from unswap.language.load import load_vectors
from unswap.models.masked_lm import Guess, MaskedLM, Question, masked_lm
from unswap.models.passages import Hide, Pieces
from unswap.repairs.repair import Repaired, SentAsSettings
from unswap.repairs.revision import revision

VISITS = 50  # the paper looks at no more than this many positions


@dataclass(frozen=True, kw_only=True)
class MaskDefense(SentAsSettings):
    """Replace the `n` least likely words by what a masked language model expects, if that is close in meaning.

    Args:
        alpha: Close means a cosine at least this many deviations above the lexicon's mean.
        n: The most words to change in a text.
        candidates: How many of the model's predictions to look through at a position.
        every: With k, each pass masks every k-th word, so a text takes k passes and not one for each word.
        model: A masked language model's Hub name or folder. By default, the language's.
        lexicon: Word vectors in place of the language's built-in ones.
        language: A code or a `Language`.
        precision: "auto", "fp32", "bf16", "fp16" or "int8". "fp32" is the paper's arithmetic.
        device: Such as "cpu" or "cuda:1". By default, a GPU if there is one.

    Example:
        (result,) = unswap.MaskDefense(every=8)(["The flick was unspeakably tedious."])
        print(result.text)
    """

    alpha: float = defaults.MASK_DEFENSE_ALPHA
    n: int = defaults.MASK_DEFENSE_EDITS
    candidates: int = 50
    every: int | None = None
    model: str | None = None
    lexicon: str | Path | WordVectors | None = None
    language: str | Language = DEFAULT_LANGUAGE
    precision: str = "auto"
    device: str | None = None

    def __post_init__(self) -> None:
        open_language(self.language)  # an unknown one is refused now
        for name, least in ("n", 0), ("candidates", 1), ("every", 2):
            value = getattr(self, name)
            if value is not None and value < least:
                raise InputError(f"Mask-Defense's {name!r} must be at least {least}, not {value}.")

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        if isinstance(texts, str):
            raise InputError("Give Mask-Defense a list of texts, not one string.")
        searches = (self._repair(number, self._language.parse(text)) for number, text in enumerate(texts))
        try:
            found = dict(engine.run(searches))
        except engine.ServiceError as error:
            raise RunError(f"The masked language model failed: {error}") from error
        return [Repaired(found[number].string, found[number].edits) for number in range(len(found))]

    def likely_readings(self, words: Sequence[str]) -> list[str]:
        """Only the context decides which words it changes."""
        return list(words)

    def describe(self) -> dict[str, Any]:
        return {
            "name": "mask-defense",
            "alpha": self.alpha,
            "n": self.n,
            "candidates": self.candidates,
            "every": self.every,
            "model": self._model_name,
            "revision": self._revision,
            "lexicon": self._vectors.name,
            "precision": self._lm.runner.precision,
        }

    def _repair(self, number: int, text: Text) -> Search[tuple[int, Text]]:
        """`number` comes back with the result, as searches end in any order."""
        (pieces,) = self._lm.reader.pieces([text.source])
        positions = [position for position, span in enumerate(text.spans) if pieces.of(span)]
        in_lexicon = [position for position in positions if text.original(position) in self._vectors]
        guesses = yield from self._guess(text, pieces, in_lexicon, "word")
        swaps = {}
        for position, guess in guesses.items():
            replacement = self._replacement(text.original(position), guess)
            if replacement:
                swaps[position] = replacement

        if len(swaps) <= self.n and len(positions) <= VISITS:  # all are made, so their order cannot matter
            chosen = list(swaps)
        else:
            losses = {position: guess.loss for position, guess in guesses.items()}
            if not self.every:
                losses = yield from self._exact_losses(text, pieces, positions, losses, swaps)
            chosen = self._chosen(losses, swaps, VISITS)
        return number, text.with_swaps((position, swaps[position]) for position in sorted(chosen))

    def _exact_losses(
        self, text: Text, pieces: Pieces, positions: list[int], losses: dict[int, float], swaps: dict[int, str]
    ) -> Search[dict[int, float]]:
        """`losses` lacks words without a vector, and has only a word's first piece. Mend that where it matters."""
        inexact = [
            position for position in positions if position not in losses or len(pieces.of(text.spans[position])) > 1
        ]
        replaceable = [position for position in inexact if position in swaps]
        losses = losses | (yield from self._piece_losses(text, pieces, replaceable))

        # A word without a replacement matters only if it could use up the visits, which is rare.
        others = [position for position in inexact if position not in swaps]
        at_worst = self._chosen(losses, swaps, max(VISITS - len(others), 0))
        at_best = self._chosen(losses, swaps, len(positions))
        if len(positions) > VISITS and at_worst != at_best:
            losses |= yield from self._piece_losses(text, pieces, others)
        return losses

    def _piece_losses(self, text: Text, pieces: Pieces, positions: list[int]) -> Search[dict[int, float]]:
        guesses = yield from self._guess(text, pieces, positions, "pieces")
        return {position: guess.loss for position, guess in guesses.items()}

    def _chosen(self, losses: dict[int, float], swaps: dict[int, str], visits: int) -> list[int]:
        """The first `n` that have a replacement, among that many of the least likely words."""
        least_likely_first = sorted(losses, key=lambda position: (-losses[position], position))
        return [position for position in least_likely_first[:visits] if position in swaps][: self.n]

    def _guess(self, text: Text, pieces: Pieces, positions: list[int], hide: Hide) -> Search[dict[int, Guess]]:
        passes = defaultdict(list)
        for position in positions:
            turn = position % self.every if self.every else position
            passes[pieces.passage(text.spans[position]), turn].append(position)
        questions = [
            Question(text.source, tuple(text.spans[position] for position in masked), hide, self.candidates)
            for masked in passes.values()
        ]
        answers = yield Request(self._lm.ask, questions)
        guesses: dict[int, Guess] = {}
        for masked, answer in zip(passes.values(), answers):
            guesses.update(zip(masked, answer))
        return guesses

    def _replacement(self, word: str, guess: Guess) -> str | None:
        candidates = list(filter(None, map(self._lm.word, guess.tokens[0].tolist())))
        mean, deviation = self._vectors.cosine_moments
        for candidate, cosine in zip(candidates, self._vectors.cosines(word, candidates)):
            if plain(candidate) == plain(word):
                break
            if cosine >= mean + self.alpha * deviation:
                return match_case(candidate, word)
        return None

    @property
    def _language(self) -> Language:
        return open_language(self.language)

    @property
    def _model_name(self) -> str:
        return self.model or self._language.masked_lm

    @cached_property
    def _revision(self) -> str | None:
        return revision(self._lm.fingerprint, self._language, self._vectors)

    @cached_property
    def _lm(self) -> MaskedLM:
        return masked_lm(self._model_name, self.precision, self.device)

    @cached_property
    def _vectors(self) -> WordVectors:
        return load_vectors(self.lexicon, self._language, needed_by="Mask-Defense")
