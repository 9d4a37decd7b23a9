"""Swap words in a step's token ids for those that the gradient favours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import ceil
from random import Random

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from unswap.models.masked_lm import MaskedLM
from unswap.models.swap_gains import TokenLists, swap_gains
from unswap.training.edits.proposals import proposals
from unswap.training.edits.token_candidates import TokenCandidates, TokenizedWord
from unswap.training.edits.token_rows import TokenRows
from unswap.training.passes import Passes

MASKED_WORDS = 3  # of a text, since each mask takes context from the others
_NO_WORD = TokenLists.of([[]])  # one replacement, of no tokens


@dataclass
class _Choice:
    """A word that may change in this round."""

    word: TokenizedWord
    replacements: TokenLists
    gain_of_removing: float = 0.0
    best_gain: float = 0.0
    best: int = 0  # among `replacements`

    def add(self, more: TokenLists) -> None:
        self.replacements = TokenLists(
            tokens=np.concatenate([self.replacements.tokens, more.tokens]),
            lengths=np.concatenate([self.replacements.lengths, more.lengths]),
        )


class TokenSwapper:
    """Rewrites the `chosen` rows of `passes`, in rounds. Each word changes once at most.

    Args:
        share: Of a row's words, which a round changes.
        typos: The chance that a round searches a row's misspellings too.
    """

    def __init__(
        self,
        passes: Passes,
        candidates: TokenCandidates,
        chosen: Sequence[bool],
        *,
        share: float,
        typos: float,
        rng: Random,
    ) -> None:
        self.passes = passes
        self.candidates = candidates
        self.share = share
        self.typos = typos
        self.rng = rng
        self.rows = TokenRows(passes)
        # In each row, the words that may still change.
        self.words = [candidates.words(ids) if is_chosen else [] for ids, is_chosen in zip(self.rows.ids, chosen)]

    def swap(self, gradient: Tensor, masked_lm: MaskedLM | None) -> None:
        """One round: in each row, swap the words that promise the most."""
        choices = self._choices()
        if not choices:
            return
        every_choice = [choice for own in choices.values() for choice in own]
        table = self.passes.embeddings.weight.detach()
        is_real = self.passes.mask.bool()
        vectors = table[self.passes.ids[is_real]]
        gains_of = partial(swap_gains, vectors, gradient[is_real], self._positions(), table)

        # Misspellings and proposals cost more than synonyms, so only the words that matter most get them.
        gains_of_removing = torch.cat(gains_of([_NO_WORD] * len(every_choice)))
        for choice, gain in zip(every_choice, gains_of_removing.tolist()):
            choice.gain_of_removing = gain
        for own in choices.values():
            own.sort(key=lambda choice: -choice.gain_of_removing)
            self._add_misspellings(own[: self._count(own)])
        if masked_lm:
            self._add_proposals(masked_lm, choices)

        _note_best(every_choice, gains_of([choice.replacements for choice in every_choice]))
        for row, own in choices.items():
            self._take_best(row, own)
        self.passes.use(self.rows.batches())

    def _choices(self) -> dict[int, list[_Choice]]:
        """By row, in the order of the text, each with its synonyms."""
        synonyms = iter(self.candidates.synonyms([word.text for own in self.words for word in own]))
        return {row: [_Choice(word, next(synonyms)) for word in own] for row, own in enumerate(self.words) if own}

    def _positions(self) -> TokenLists:
        """Of each word's tokens, when the rows are laid end to end."""
        positions = []
        row_start = 0
        for ids, words in zip(self.rows.ids, self.words):
            positions += [range(row_start + word.start, row_start + word.stop) for word in words]
            row_start += len(ids)
        return TokenLists.of(positions)

    def _count(self, choices: Sequence[_Choice]) -> int:
        return ceil(self.share * len(choices))

    def _add_misspellings(self, choices: Sequence[_Choice]) -> None:
        """A word without synonyms always gets them, or the model would lean on the words that are never attacked."""
        if not self.typos:
            return
        is_searched = self.rng.random() < self.typos
        for choice in choices:
            if is_searched or not choice.replacements.size:
                choice.add(self.candidates.misspellings(choice.word.text, self.rng))

    def _add_proposals(self, masked_lm: MaskedLM, choices: dict[int, list[_Choice]]) -> None:
        texts = []
        by_span = []
        for row, own in choices.items():
            asked = own[:MASKED_WORDS]
            text, spans = self.candidates.spelt(self.rows.ids[row], [choice.word for choice in asked])
            texts.append(text)
            by_span.append(dict(zip(spans, asked)))
        for asked_by_span, found in zip(by_span, proposals(masked_lm, texts, list(map(list, by_span)))):
            for span, words in found.items():
                choice = asked_by_span[span]
                choice.add(self.candidates.related(choice.word.text, words))

    def _take_best(self, row: int, choices: Sequence[_Choice]) -> None:
        harmful = [choice for choice in choices if choice.best_gain > 0]
        harmful.sort(key=lambda choice: -choice.best_gain)
        taken = harmful[: self._count(choices)]
        taken.sort(key=lambda choice: -choice.word.start)  # last first, so that the others stay where they are
        for choice in taken:
            self._replace(row, choice.word, choice.replacements.pick(choice.best))

    def _replace(self, row: int, word: TokenizedWord, tokens: list[int]) -> None:
        if not self.rows.replace(row, word.start, word.stop, tokens):
            return
        growth = len(tokens) - (word.stop - word.start)
        earlier = [other for other in self.words[row] if other.start < word.start]
        later = [other for other in self.words[row] if other.start > word.start]
        shifted = [TokenizedWord(other.start + growth, other.stop + growth, other.text) for other in later]
        self.words[row] = earlier + shifted


def _note_best(choices: Sequence[_Choice], gains: list[Tensor]) -> None:
    if not any(choice.replacements.size for choice in choices):
        return
    best = pad_sequence(gains, batch_first=True, padding_value=-torch.inf).max(1)
    for choice, gain, index in zip(choices, best.values.tolist(), best.indices.tolist()):
        choice.best_gain = gain
        choice.best = index
