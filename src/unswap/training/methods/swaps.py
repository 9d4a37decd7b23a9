"""unswap's own method: train on the clean text, on edits that its gradient picks, and on padding and disguises.

The attacked passes weigh as much as the model has learnt the clean text. At a fixed weight, a model that starts from
nothing finds that ignoring the text is the most robust answer, and never leaves it. A class with over
half of the rows gets swaps only as often as the others together, or its attacked rows would drown a rare class.
For a multi-label model, the classes are the rows that have a label and the rows that have none.
"""

from collections.abc import Sequence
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
from unswap.models.huggingface import MULTI_LABEL
from unswap.training.edits.filler import flagging_labels, pad_rows
from unswap.training.edits.proposals import open_masked_lm
from unswap.training.edits.spellings import disguised
from unswap.training.edits.token_candidates import TokenCandidates
from unswap.training.edits.token_rows import TokenRows
from unswap.training.edits.token_swapper import TokenSwapper
from unswap.training.methods.guessing import compare_with_guessing, gain_over_guessing, initial_label_counts
from unswap.training.methods.input_ascent import EXAMPLE, check_steps, unit
from unswap.training.methods.method import State
from unswap.training.padding import Batch
from unswap.training.passes import Passes

USUAL_PADDING = 0.1  # the share of steps, for a model that is no guard
_SEEDS = 2**62


@dataclass(frozen=True, kw_only=True)
class Swaps:
    """Train on a batch, on rounds of word swaps in it, and on a last step of its embeddings: `steps` + 2 passes.

    Every pass is trained on, and its gradient steers the next. Some steps add a pass on padded or disguised text.

    Args:
        steps: Rounds of swaps.
        share: Of a text's content words, which each round changes.
        typos: The chance that a round also searches a text's typos and disguised spellings.
        radius: The length of the embedding step.
        strength: The most that the attacked passes weigh together.
        lexicon: A file of word vectors or replacements, in place of the language's own.
        language: That of the texts. It brings the synonyms, and the words that must stay.
        masked_lm: A masked language model that proposes more words. "own" is the checkpoint that the model was
            loaded from, if that has the head for it.
        disguises: The share of steps that add a pass on disguised text.
        padding: The share of steps that add a pass on padded text. By default all for a guard, and else a tenth.
        guard: The labels that attackers want to avoid, or "none". By default those with names such as "spam".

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
    masked_lm: str | None = None
    disguises: float = 0.1
    padding: float | None = None
    guard: str | Sequence[str] | None = None

    def __post_init__(self) -> None:
        check_steps(self.steps)
        open_language(self.language)  # refuses an unknown one
        for name in ("share", "typos", "strength", "disguises", "padding"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise InputError(f"{name!r} is a share from 0 to 1, not {getattr(self, name)}.")

    def initial_state(self, model: Any) -> State:
        # A label or a masked language model that does not exist is refused before the first step.
        flagging_labels(model.config, self.guard)
        open_masked_lm(self.masked_lm, model)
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
        tricks = self._tricks(passes, rng)
        pass_weight = attacked_weight / (self.steps + 1 + len(tricks))
        chosen = _rows_to_attack(comparison.shares, rng)
        swapper = TokenSwapper(passes, candidates, chosen, share=self.share, typos=self.typos, rng=rng)
        masked_lm = open_masked_lm(self.masked_lm, passes.model)
        for _ in range(self.steps):
            swapper.swap(gradient, masked_lm)
            masked_lm = None  # it costs a forward pass, so only the first round asks it
            gradient = passes.train(passes.zeros(), pass_weight)
        is_chosen = gradient.new_tensor(chosen)[:, None, None]
        passes.train(self.radius * unit(gradient, EXAMPLE) * is_chosen, pass_weight)
        for batches in tricks:
            passes.use(batches)
            passes.train(passes.zeros(), pass_weight)

    def _tricks(self, passes: Passes, rng: Random) -> list[list[Batch]]:
        """The clean rows padded, disguised, or neither. Every row gets the trick, so that it gives no label away."""
        flagging = flagging_labels(passes.model.config, self.guard)
        padding = self.padding
        if padding is None:
            padding = 1 if flagging else USUAL_PADDING
        tricks = []
        if rng.random() < padding:
            rows = TokenRows(passes)
            pad_rows(rows, _labels(passes), flagging, open_language(self.language), rng)
            tricks.append(rows.batches())
        if rng.random() < self.disguises:
            rows = TokenRows(passes)
            for row in range(len(rows.ids)):
                rows.rewrite(row, disguised(rows.text(row), rng))
            tricks.append(rows.batches())
        return tricks


def _labels(passes: Passes) -> Tensor:
    """A class for each row, or for a multi-label model a row of 0 and 1."""
    labels = torch.cat([batch["labels"] for batch in passes.batches])
    return labels if passes.model.config.problem_type == MULTI_LABEL else labels.flatten()


def _rows_to_attack(shares: Tensor, rng: Random) -> list[bool]:
    """A row is attacked with the chance (1 - share) / share, which is always for a class with at most half the rows."""
    return [rng.random() * share < 1 - share for share in shares.tolist()]


@lru_cache(2)
def _token_candidates(tokenizer: Any, lexicon: str | Path | None, language: str | Language) -> TokenCandidates:
    """Kept between steps, as looking a word up costs more than swapping it."""
    return TokenCandidates(tokenizer, Candidates(open_language(language), load_lexicon(lexicon, language)))
