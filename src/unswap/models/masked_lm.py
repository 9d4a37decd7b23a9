"""Ask a masked language model about the words of a text of any length."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from unswap.errors import InputError
from unswap.models.hub import load_model, load_tokenizer, token_limit
from unswap.runtime.hardware import pick_device
from unswap.runtime.heads import TokenLogits
from unswap.runtime.packing import Tokens
from unswap.runtime.runner import Runner
from unswap.text import WORD, encodable

DEFAULT_MASKED_LM = "google-bert/bert-base-uncased"
MAX_PIECES = 16  # a longer "word" is a hash or a URL, and is never asked about

Span = tuple[int, int]


@dataclass(frozen=True)
class Question:
    """One pass over `text` that reads the words at `spans`, which are in order and in one passage.

    hide: "word" puts one mask in the place of each word, "pieces" one for each of its pieces, "nothing" none.
    """

    text: str
    spans: tuple[Span, ...]
    hide: Literal["word", "pieces", "nothing"]
    top: int = 50


@dataclass(frozen=True)
class Guess:
    """What the model says at one word. The arrays have a row for each position read."""

    loss: float  # mean cross-entropy of the word's pieces; with one mask, of its first piece
    tokens: np.ndarray
    log_probs: np.ndarray


class Pieces:
    """A text's tokens, cut into passages that fit the model."""

    def __init__(self, encoding: Any, room: int) -> None:
        self.ids, offsets = encoding.ids, np.array(encoding.offsets, int).reshape(-1, 2)
        self.starts, self.ends = offsets.T.copy()
        self.margin = 0 if len(self.ids) <= room else max(MAX_PIECES, room // 16)
        self.size = max(room - 2 * self.margin, 1)

    def of(self, span: Span) -> range:
        """The tokens of a word; none if it is not one that the model can be asked about."""
        found = range(self.ends.searchsorted(span[0], "right"), self.starts.searchsorted(span[1], "left"))
        return found if len(found) <= MAX_PIECES else range(0)

    def passage(self, span: Span) -> int:
        return self.of(span).start // self.size

    def window(self, span: Span) -> range:
        start = self.passage(span) * self.size
        return range(max(start - self.margin, 0), min(start + self.size + self.margin, len(self.ids)))


class MaskedLM:
    def __init__(self, name: str, precision: str, device: str | None) -> None:
        model, self.tokenizer = load_model(AutoModelForMaskedLM, name), load_tokenizer(name)
        if self.tokenizer.mask_token_id is None or not self.tokenizer.is_fast:
            raise InputError(f"{name} needs a fast tokenizer with a mask token to serve as a masked language model.")
        limit = min(token_limit(model, self.tokenizer), 512)
        self.runner = Runner(model.to(pick_device(device)), self.tokenizer, TokenLogits(), precision, limit)
        framed = self.tokenizer(self.tokenizer.mask_token)["input_ids"]
        at = framed.index(self.tokenizer.mask_token_id)
        self.before, self.after = framed[:at], framed[at + 1 :]
        self.word = cache(self._word)

    def pieces(self, texts: Sequence[str]) -> list[Pieces]:
        # "[MASK]" in a user's text is text, not a mask.
        encoded = self.tokenizer(
            list(map(encodable, texts)), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        return [Pieces(e, self.runner.limit - len(self.before) - len(self.after)) for e in encoded.encodings]

    def ask(self, questions: Sequence[Question]) -> list[list[Guess]]:
        """For each question, a guess at each of its words."""
        if not questions:
            return []
        texts = list(dict.fromkeys(question.text for question in questions))
        pieces = dict(zip(texts, self.pieces(texts)))
        rows, truths = zip(*(self._row(question, pieces[question.text]) for question in questions))
        guesses: list[list[Guess]] = [[] for _ in questions]
        for indices, logits in self.runner.run(rows, fast=True):
            log_probs = logits.log_softmax(1)
            truth = torch.tensor([t for index in indices for word in truths[index] for t in word], dtype=torch.long)
            losses = -log_probs.gather(1, truth.to(logits.device)[:, None])[:, 0].cpu().numpy()
            best = log_probs.topk(min(max(questions[index].top for index in indices), logits.shape[1]))
            tokens, scores, at = best.indices.cpu().numpy(), best.values.cpu().numpy(), 0
            for index in indices:
                for word in truths[index]:
                    own = slice(at, at := at + len(word)), slice(questions[index].top)
                    guesses[index].append(Guess(float(losses[own[0]].mean()), tokens[own], scores[own]))
        return guesses

    def join(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.convert_tokens_to_string(self.tokenizer.convert_ids_to_tokens(list(tokens))).strip()

    def _word(self, token: int) -> str | None:
        """The whole word that a token spells; None for a fragment, punctuation or a special token."""
        word = self.join([token])
        if token in self._special or not WORD.fullmatch(word):
            return None
        return word if self.tokenizer(" " + word, add_special_tokens=False)["input_ids"] == [token] else None

    @cached_property
    def _special(self) -> set[int]:
        return set(self.tokenizer.all_special_ids)

    def _row(self, question: Question, pieces: Pieces) -> tuple[Tokens, list[list[int]]]:
        """The model's input, and for each word the tokens that stand at the positions read."""
        window = pieces.window(question.spans[0])
        ids, reads, truths, at = list(self.before), list[int](), [], window.start
        for span in question.spans:
            own = pieces.of(span)
            truth = pieces.ids[own.start : own.start + 1 if question.hide == "word" else own.stop]
            ids += pieces.ids[at : own.start]
            reads += range(len(ids), len(ids) + len(truth))
            ids += truth if question.hide == "nothing" else [self.tokenizer.mask_token_id] * len(truth)
            truths.append(truth)
            at = own.stop
        return Tokens([*ids, *pieces.ids[at : window.stop], *self.after], None, reads), truths


@cache
def masked_lm(name: str = DEFAULT_MASKED_LM, precision: str = "auto", device: str | None = None) -> MaskedLM:
    return MaskedLM(name, precision, device)
