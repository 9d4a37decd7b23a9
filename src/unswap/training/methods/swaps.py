"""unswap's own method: train on the clean text, and on word swaps and typos that its gradient picks.

The attacked passes weigh as much as the model has learnt the clean text. At a fixed weight, a model that starts from
nothing finds that ignoring the text is the most robust answer, and never leaves it. A class with over
half of the rows is attacked only as often as the others together, or its attacked rows would drown a rare class.
For a multi-label model, the classes are the rows that have a label and the rows that have none.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor

from unswap.errors import InputError
from unswap.language.candidates import Candidates
from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.language.load import load_lexicon
from unswap.models.swap_gains import TokenLists
from unswap.training.edits.token_candidates import TokenCandidates
from unswap.training.edits.token_swapper import TokenSwapper
from unswap.training.methods.guessing import compare_with_guessing, gain_over_guessing, initial_label_counts
from unswap.training.methods.input_ascent import EXAMPLE, check_steps, unit
from unswap.training.methods.method import State
from unswap.training.passes import Passes

_SEEDS = 2**62


@dataclass(frozen=True, kw_only=True)
class Swaps:
    """Train on a batch, on rounds of word swaps in it, and on a last step of its embeddings: `steps` + 2 passes.

    Every pass is trained on, and its gradient steers the next.

    Args:
        steps: Rounds of swaps.
        share: Of a text's content words, which each round changes.
        typos: The chance that a word's candidates are misspellings.
        radius: The length of the embedding step.
        strength: The most that the attacked passes weigh together.
        lexicon: A file of word vectors or replacements, in place of the language's own.
        language: That of the texts. It brings the synonyms, and the words that must stay.

    Example:
        unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened", method=unswap.Swaps(typos=0.5))
    """

    steps: int = 2
    share: float = 0.15
    typos: float = 0.25
    radius: float = 0.4
    strength: float = 0.67
    lexicon: str | Path | None = None
    language: str | Language = DEFAULT_LANGUAGE

    def __post_init__(self) -> None:
        check_steps(self.steps)
        open_language(self.language)  # refuses an unknown one
        for name in ("share", "typos", "strength"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name!r} is a share from 0 to 1, not {getattr(self, name)}.")

    def initial_state(self, model: Any) -> State:
        return {"label_counts": initial_label_counts(model)}

    def step(self, passes: Passes, state: State) -> None:
        gradient, weight_gradients = passes.gradients(passes.zeros())
        comparison = compare_with_guessing(passes, state["label_counts"])
        if comparison is None:
            raise InputError(
                "Swaps needs the model's logits, and 'labels' with one class index for each text. With a row of 0 and "
                "1 for each, load the model with problem_type='multi_label_classification'. For any other labels, use "
                "another method, such as FreeLB."
            )
        attacked_weight = self.strength * float(gain_over_guessing(comparison.losses))
        passes.learn(weight_gradients, 1 - attacked_weight)
        del weight_gradients  # a model's worth of memory

        rng = Random(int(torch.randint(_SEEDS, ())))  # from torch's generator, which checkpoints save
        candidates = _token_candidates(passes.tokenizer(), self.lexicon, self.language)
        if attacked_weight == 0:
            return
        chosen = _rows_to_attack(comparison.shares, rng)
        swapper = TokenSwapper(passes, candidates, chosen)
        pass_weight = attacked_weight / (self.steps + 1)
        for _ in range(self.steps):
            swapper.swap(gradient, self._replacements(swapper, candidates, rng), self.share)
            gradient = passes.train(passes.zeros(), pass_weight)
        is_chosen = gradient.new_tensor(chosen)[:, None, None]
        passes.train(self.radius * unit(gradient, EXAMPLE) * is_chosen, pass_weight)

    def _replacements(self, swapper: TokenSwapper, candidates: TokenCandidates, rng: Random) -> list[TokenLists]:
        """For each word that may still change, either its synonyms or some typos."""
        words = [word.text for row in swapper.words for word in row]
        replacements = candidates.synonyms(words)
        for index, word in enumerate(words):
            if rng.random() < self.typos:
                replacements[index] = candidates.typos(word, rng)
        return replacements


def _rows_to_attack(shares: Tensor, rng: Random) -> list[bool]:
    """A row is attacked with the chance (1 - share) / share, which is always for a class with at most half the rows."""
    return [rng.random() * share < 1 - share for share in shares.tolist()]


@lru_cache(2)
def _token_candidates(tokenizer: Any, lexicon: str | Path | None, language: str | Language) -> TokenCandidates:
    """Kept between steps, as looking a word up costs more than swapping it."""
    return TokenCandidates(tokenizer, Candidates(open_language(language), load_lexicon(lexicon, language)))
