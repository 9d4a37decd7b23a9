"""unswap's own method: train on the clean text, and on word swaps and typos that its gradient picks."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import kl_div

from unswap.errors import InputError
from unswap.lexicon.read import load_lexicon
from unswap.training.draft import Draft
from unswap.training.input_ascent import EXAMPLE, check_steps, unit
from unswap.training.method import State
from unswap.training.passes import Part, Passes
from unswap.training.substitutes import Options, Substitutes


@dataclass(frozen=True, kw_only=True)
class Swaps:
    """Each of `steps` rounds changes a further `share` of the content words. A last pass adds an embedding step.

    Every pass is trained on and steers the next, so a step takes `steps` + 2 passes.
    """

    steps: int = 2
    share: float = 0.15
    typos: float = 0.25  # the chance that a word's candidates are misspellings
    radius: float = 0.4
    clean: float = 0.33  # the clean pass's part of the loss
    consistency: float = 0.0
    hard: float = 1.0
    ramp: float = 1.0
    lexicon: str | Path | None = None

    def __post_init__(self) -> None:
        check_steps(self.steps)
        for name in ("share", "typos", "clean"):
            if not 0 <= getattr(self, name) <= 1:
                raise InputError(f"{name!r} is a share from 0 to 1, not {getattr(self, name)}.")

    def step(self, passes: Passes, state: State) -> None:
        substitutes = _substitutes(passes.tokenizer(), self.lexicon)
        draft, rng = Draft(passes, substitutes), Random(int(torch.randint(1 << 62, ())))
        answers: list[Tensor] = []

        def remember(part: Part) -> tuple[Tensor, None]:
            answers.append(part.outputs.logits.detach().float().log_softmax(1))
            return part.loss, None

        def agree(part: Part) -> tuple[Tensor, None]:
            now, before = part.outputs.logits.float().log_softmax(1), torch.cat(answers)[part.rows]
            return self.hard * part.loss + self.consistency * kl_div(
                now, before, reduction="batchmean", log_target=True
            ), None

        gradient, gradients = passes.gradients(passes.zeros(), remember)
        logp = torch.cat(answers)
        skill = max(0.0, 1 - float(passes._last_loss) / float(torch.tensor(logp.shape[1]).log())) ** self.ramp
        attacked = (1 - self.clean) * skill
        passes.learn(gradients, 1 - attacked)
        weight = attacked / (self.steps + 1)
        for _ in range(self.steps):
            draft.swap(gradient, self._options(draft, substitutes, rng), self.share)
            gradient = passes.train(passes.zeros(), weight, agree)
        passes.train(self.radius * unit(gradient, EXAMPLE), weight, agree)

    def _options(self, draft: Draft, substitutes: Substitutes, rng: Random) -> list[Options]:
        words = [word.text for row in draft.words for word in row]
        return [
            substitutes.typos(word, rng) if rng.random() < self.typos else synonyms
            for word, synonyms in zip(words, substitutes.synonyms(words))
        ]


@lru_cache(2)
def _substitutes(tokenizer: Any, lexicon: str | Path | None) -> Substitutes:
    """Kept between steps, as looking a word up costs more than swapping it."""
    return Substitutes(tokenizer, load_lexicon(lexicon))
