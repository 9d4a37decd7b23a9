"""Ask a masked language model about the words of a text of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from transformers import AutoModelForMaskedLM

from unswap.core.text import WORD
from unswap.models.fingerprint import fingerprint
from unswap.models.hub import load_model, load_tokenizer
from unswap.models.passages import Hide, Reader, Span
from unswap.runtime.hardware import pick_device
from unswap.runtime.heads import TokenLogits
from unswap.runtime.runner import Runner

DEFAULT_MASKED_LM = "google-bert/bert-base-uncased"


@dataclass(frozen=True)
class Question:
    """One pass over `text` that reads the words at `spans`, which are in order and in one passage.

    It asks for the `top` likeliest tokens, or else for each word's own `choices`.
    """

    text: str
    spans: tuple[Span, ...]
    hide: Hide
    top: int = 50
    choices: tuple[tuple[int, ...], ...] = ()


@dataclass(frozen=True)
class Guess:
    """What the model says at one word. The arrays have a row for each position read."""

    loss: float  # mean cross-entropy of the word's pieces; with one mask, of its first piece
    tokens: np.ndarray
    log_probs: np.ndarray


class MaskedLM:
    def __init__(self, name: str, precision: str, device: str | None) -> None:
        model, self.tokenizer = load_model(AutoModelForMaskedLM, name), load_tokenizer(name)
        self.reader = Reader(model, self.tokenizer)
        self.runner = Runner(model.to(pick_device(device)), self.tokenizer, TokenLogits(), precision, self.reader.limit)
        self.word = cache(self._word)

    def ask(self, questions: Sequence[Question]) -> list[list[Guess]]:
        """For each question, a guess at each of its words."""
        if not questions:
            return []
        texts = list(dict.fromkeys(question.text for question in questions))
        pieces = dict(zip(texts, self.reader.pieces(texts)))
        rows, truths = zip(*(self.reader.row(pieces[q.text], q.spans, q.hide) for q in questions))
        guesses: list[list[Guess]] = [[] for _ in questions]
        for indices, logits in self.runner.run(rows, fast=True):
            words = [(index, place, truth) for index in indices for place, truth in enumerate(truths[index])]
            log_probs, at = logits.log_softmax(1), 0
            top = max(0 if questions[index].choices else questions[index].top for index in indices)
            best = log_probs.topk(min(top, logits.shape[1])).indices.cpu().numpy()
            # One gather and one copy from the device for the whole batch.
            wanted = []
            for index, place, truth in words:
                question, own = questions[index], best[at : (at := at + len(truth))]
                tokens = (
                    np.tile(question.choices[place], (len(truth), 1)) if question.choices else own[:, : question.top]
                )
                wanted.append(np.column_stack([truth, tokens]))
            lines = [line for own in wanted for line in own]
            found = log_probs[np.repeat(range(at), list(map(len, lines))), np.concatenate(lines)].cpu().numpy()
            for (index, *_), own, scores in zip(words, wanted, np.split(found, np.cumsum([w.size for w in wanted]))):
                scores = scores.reshape(own.shape)
                guesses[index].append(Guess(float(-scores[:, 0].mean()), own[:, 1:], scores[:, 1:]))
        return guesses

    @cached_property
    def fingerprint(self) -> str | None:
        return fingerprint(self.runner.model, self.tokenizer)

    def join(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.convert_tokens_to_string(self.tokenizer.convert_ids_to_tokens(list(tokens))).strip()

    def _word(self, token: int) -> str | None:
        """The whole word that a token spells; None for a fragment, punctuation or a special token."""
        word = self.join([token])
        return (
            word
            if token not in self._special and WORD.fullmatch(word) and self.reader.tokens(word) == [token]
            else None
        )

    @cached_property
    def _special(self) -> set[int]:
        return set(self.tokenizer.all_special_ids)


@cache
def masked_lm(name: str = DEFAULT_MASKED_LM, precision: str = "auto", device: str | None = None) -> MaskedLM:
    return MaskedLM(name, precision, device)
