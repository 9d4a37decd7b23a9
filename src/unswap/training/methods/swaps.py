"""unswap's own method: train on the clean text, and on word swaps and typos that its gradient picks.

The attacked passes weigh as much as the model has learnt the clean text. At a fixed weight, a model that starts from
nothing finds that ignoring the text is the most robust answer, and never leaves it. A class with over
half of the rows is attacked only as often as the others together, or its attacked rows would drown a rare class.
"""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

import torch

from unswap.errors import InputError
from unswap.language.candidates import Candidates
from unswap.language.languages import open_language
from unswap.language.load import load_lexicon
from unswap.training.methods.guessing import class_indices, label_shares, losses
from unswap.training.methods.input_ascent import EXAMPLE, check_steps, unit
from unswap.training.methods.method import State
from unswap.training.methods.token_candidates import Options, Substitutes
from unswap.training.methods.token_swapper import Draft
from unswap.training.passes import Passes


@dataclass(frozen=True, kw_only=True)
class Swaps:
    """Each of `steps` rounds changes a further `share` of the content words. A last pass adds an embedding step.

    Every pass is trained on and steers the next, so a step takes `steps` + 2 passes.
    """

    steps: int = 2
    share: float = 0.15
    typos: float = 0.25  # the chance that a word's candidates are misspellings
    radius: float = 0.4  # the length of the embedding step
    strength: float = 0.67  # the most that the attacked passes weigh together
    lexicon: str | Path | None = None

    def __post_init__(self) -> None:
        check_steps(self.steps)
        for name in ("share", "typos", "strength"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name!r} is a share from 0 to 1, not {getattr(self, name)}.")

    def initial_state(self, model: Any) -> State:
        weight = next(weight for weight in model.parameters() if weight.requires_grad)  # never in half precision
        return {"label_counts": weight.new_ones(model.config.num_labels)}

    def step(self, passes: Passes, state: State) -> None:
        labels = class_indices(passes)
        gradient, clean = passes.gradients(passes.zeros())
        if labels is None or not passes.logits:
            raise InputError(
                "Swaps needs 'labels' with one class index for each text, and the model's logits. "
                "Use another method, such as FreeLB."
            )
        shares = label_shares(labels, state["label_counts"])
        loss, guessing = losses(passes, labels, shares)
        skill = 1 - loss / guessing
        attacked = self.strength * float(skill.nan_to_num().clamp(min=0))
        passes.learn(clean, 1 - attacked)
        del clean
        rng = Random(int(torch.randint(1 << 62, ())))
        substitutes = _substitutes(passes.tokenizer(), self.lexicon)
        if attacked > 0:
            chosen = [rng.random() * share < 1 - share for share in shares.tolist()]
            draft, weight = Draft(passes, substitutes, chosen), attacked / (self.steps + 1)
            for _ in range(self.steps):
                draft.swap(gradient, self._options(draft, substitutes, rng), self.share)
                gradient = passes.train(passes.zeros(), weight)
            passes.train(self.radius * unit(gradient, EXAMPLE) * gradient.new_tensor(chosen)[:, None, None], weight)

    def _options(self, draft: Draft, substitutes: Substitutes, rng: Random) -> list[Options]:
        words = [word.text for row in draft.words for word in row]
        return [
            substitutes.typos(word, rng) if rng.random() < self.typos else synonyms
            for word, synonyms in zip(words, substitutes.synonyms(words))
        ]


@lru_cache(2)
def _substitutes(tokenizer: Any, lexicon: str | Path | None) -> Substitutes:
    """Kept between steps, as looking a word up costs more than swapping it."""
    return Substitutes(tokenizer, Candidates(open_language(), load_lexicon(lexicon)))
