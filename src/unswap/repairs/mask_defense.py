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
from typing import Any, Literal

from unswap.core import engine
from unswap.core.engine import Request, Search
from unswap.core.text import Text, match_case
from unswap.errors import InputError, RunError
from unswap.language.english.words import plain
from unswap.language.lexicon import WordVectors
from unswap.language.load import load_vectors
from unswap.models.masked_lm import DEFAULT_MASKED_LM, Guess, MaskedLM, Question, masked_lm
from unswap.models.passages import Pieces
from unswap.repairs.repair import Portable, Repaired
from unswap.repairs.revision import revision

VISITS = 50  # the paper looks at no more than this many positions


@dataclass(frozen=True, kw_only=True)
class MaskDefense(Portable):
    """Replace the `n` least likely words by what a masked language model expects, if that is close in meaning.

    Close means a cosine at least `alpha` deviations above the lexicon's mean. With `every` set to k, each pass masks
    every k-th word, so a text takes k passes and not one for each word.
    """

    alpha: float = 2.0
    n: int = 3
    candidates: int = 50
    every: int | None = None
    model: str = DEFAULT_MASKED_LM
    lexicon: str | Path | WordVectors | None = None
    precision: str = "auto"
    device: str | None = None

    def __post_init__(self) -> None:
        for name, least in ("n", 0), ("candidates", 1), ("every", 2):
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"Mask-Defense's {name!r} must be at least {least}, not {value}.")

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        if isinstance(texts, str):
            raise InputError("Give Mask-Defense a list of texts, not one string.")
        try:
            found = dict(engine.run(self._repair(index, Text.parse(text)) for index, text in enumerate(texts)))
        except engine.ServiceError as error:
            raise RunError(f"The masked language model failed: {error}") from error
        return [Repaired(found[index].string, found[index].edits) for index in range(len(found))]

    def describe(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("alpha", "n", "candidates", "every", "model")}
        return {
            "name": "mask-defense",
            **settings,
            "revision": self._revision,
            "lexicon": self._vectors.name,
            "precision": self._lm.runner.precision,
        }

    def _repair(self, index: int, text: Text) -> Search[tuple[int, Text]]:
        (pieces,) = self._lm.reader.pieces([text.source])
        words = [position for position, span in enumerate(text.spans) if pieces.of(span)]
        guesses = yield from self._guess(
            text, pieces, [at for at in words if text.original(at) in self._vectors], "word"
        )
        swaps = {at: new for at, guess in guesses.items() if (new := self._replacement(text.original(at), guess))}
        if len(swaps) <= self.n and len(words) <= VISITS:  # all are made, so their order cannot matter
            return index, text.with_swaps(sorted(swaps.items()))

        losses = {position: guess.loss for position, guess in guesses.items()}

        def visits() -> list[int]:
            return sorted(losses, key=lambda position: (-losses[position], position))

        def chosen(most: int) -> list[int]:
            return [position for position in visits()[:most] if position in swaps][: self.n]

        if not self.every:
            unsure = [at for at in words if at not in losses or len(pieces.of(text.spans[at])) > 1]
            # A word without a replacement matters only if it could use up the visits, which is rare.
            needed, rest = [at for at in unsure if at in swaps], [at for at in unsure if at not in swaps]
            losses |= {at: g.loss for at, g in (yield from self._guess(text, pieces, needed, "pieces")).items()}
            if chosen(max(VISITS - len(rest), 0)) != chosen(len(words)) and len(words) > VISITS:
                losses |= {at: g.loss for at, g in (yield from self._guess(text, pieces, rest, "pieces")).items()}
        return index, text.with_swaps((position, swaps[position]) for position in sorted(chosen(VISITS)))

    def _guess(
        self, text: Text, pieces: Pieces, positions: list[int], hide: Literal["word", "pieces"]
    ) -> Search[dict[int, Guess]]:
        groups = defaultdict(list)
        for position in positions:
            groups[pieces.passage(text.spans[position]), position % (self.every or len(text))].append(position)
        spans = [tuple(text.spans[position] for position in group) for group in groups.values()]
        answers = yield Request(self._lm.ask, [Question(text.source, own, hide, self.candidates) for own in spans])
        return {at: guess for group, guesses in zip(groups.values(), answers) for at, guess in zip(group, guesses)}

    def _replacement(self, word: str, guess: Guess) -> str | None:
        candidates = list(filter(None, map(self._lm.word, guess.tokens[0].tolist())))
        mean, deviation = self._vectors.cosine_moments
        for candidate, cosine in zip(candidates, self._vectors.cosines(word, candidates)):
            if plain(candidate) == plain(word):
                break
            if cosine >= mean + self.alpha * deviation:
                return match_case(candidate, word)
        return None

    @cached_property
    def _revision(self) -> str | None:
        return revision(self._lm.fingerprint, self._vectors)

    @cached_property
    def _lm(self) -> MaskedLM:
        return masked_lm(self.model, self.precision, self.device)

    @cached_property
    def _vectors(self) -> WordVectors:
        return load_vectors(self.lexicon, "Mask-Defense")
