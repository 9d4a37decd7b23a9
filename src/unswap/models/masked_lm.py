"""Ask a masked language model about the words of a text of any length."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForMaskedLM

from unswap.core.text import WORD, Text
from unswap.models.fingerprint import fingerprint
from unswap.models.hub import load_model, load_tokenizer
from unswap.models.passages import Hide, Reader, Span
from unswap.models.recent_outputs import RecentOutputs
from unswap.runtime.hardware import pick_device
from unswap.runtime.heads import TokenLogits
from unswap.runtime.packing import Tokens
from unswap.runtime.runner import Runner

REMEMBERED_BYTES = 64 << 20  # about 500 masked words, with BERT's vocabulary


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


@dataclass(frozen=True)
class _WordRead:
    """One word of a question, and where a batch's log-probabilities have it."""

    question: Question
    place: int  # among the question's words
    present: list[int]  # the text's own token at each position read
    rows: range


class MaskedLM:
    def __init__(self, name: str, precision: str, device: str | None) -> None:
        model = load_model(AutoModelForMaskedLM, name).to(pick_device(device))
        self.tokenizer = load_tokenizer(name)
        self.reader = Reader(model, self.tokenizer)
        self.runner = Runner(model, self.tokenizer, TokenLogits(), precision, self.reader.limit)
        self.word = cache(self._word)
        self._recent = RecentOutputs(REMEMBERED_BYTES)

    def ask(self, questions: Sequence[Question]) -> list[list[Guess]]:
        """For each question, a guess at each of its words."""
        if not questions:
            return []
        texts = list(dict.fromkeys(question.text for question in questions))
        pieces = dict(zip(texts, self.reader.pieces(texts)))
        inputs = [self.reader.row(pieces[question.text], question.spans, question.hide) for question in questions]
        # Texts that differ only in their masked words are one input to the model.
        askers = defaultdict(list)
        for number, (row, _) in enumerate(inputs):
            askers[row].append(number)

        answers: list[list[Guess]] = [[] for _ in questions]
        for rows, log_probs in self._log_probs(list(askers)):
            numbers = []
            words = []
            start = 0
            for row in rows:
                for number in askers[row]:
                    _, word_tokens = inputs[number]
                    words += _words_read(questions[number], word_tokens, start)
                    numbers.append(number)
                start += len(row.reads)
            guesses = iter(_guesses(words, log_probs))
            for number in numbers:
                answers[number] = [next(guesses) for _ in questions[number].spans]
        return answers

    def likeliest_words(self, asked: Sequence[tuple[Text, Sequence[int], int]]) -> list[dict[int, list[str]]]:
        """For each unedited text, positions and count: the words among that many tokens seen at each, unmasked."""
        found: list[dict[int, list[str]]] = [{position: [] for position in positions} for _, positions, _ in asked]
        passages = []
        questions = []
        for (text, positions, count), own in zip(asked, found):
            (pieces,) = self.reader.pieces([text.source])
            for group in pieces.groups({position: text.spans[position] for position in sorted(positions)}):
                passages.append((own, group))
                questions.append(Question(text.source, tuple(text.spans[at] for at in group), "nothing", count))
        for (own, group), guesses in zip(passages, self.ask(questions)):
            for position, guess in zip(group, guesses):
                own[position] = [word for word in map(self.word, guess.tokens[0].tolist()) if word]
        return found

    def _log_probs(self, rows: list[Tokens]) -> Iterator[tuple[list[Tokens], Tensor]]:
        """Yield batches of `rows`, with the log-probability of every token at each position that they read."""
        known = [row for row in rows if row in self._recent]
        new = [row for row in rows if row not in self._recent]
        if known:
            yield known, torch.cat([self._recent.get(row) for row in known])
        for indices, logits in self.runner.run(new, fast=True):
            batch = [new[index] for index in indices]
            log_probs = logits.log_softmax(1)
            for row, own in zip(batch, log_probs.split([len(row.reads) for row in batch])):
                self._recent.add(row, own)
            yield batch, log_probs

    @cached_property
    def fingerprint(self) -> str | None:
        return fingerprint(self.runner.model, self.tokenizer)

    def join(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.convert_tokens_to_string(self.tokenizer.convert_ids_to_tokens(list(tokens))).strip()

    def _word(self, token: int) -> str | None:
        """The whole word that a token spells; None for a fragment, punctuation or a special token."""
        word = self.join([token])
        is_whole_word = WORD.fullmatch(word) and self.reader.tokens(word) == [token]
        return word if is_whole_word and token not in self._special else None

    @cached_property
    def _special(self) -> set[int]:
        return set(self.tokenizer.all_special_ids)


def _words_read(question: Question, word_tokens: list[list[int]], start: int) -> list[_WordRead]:
    """The question's log-probabilities begin at row `start` of its batch."""
    words = []
    for place, tokens in enumerate(word_tokens):
        words.append(_WordRead(question, place, tokens, range(start, start + len(tokens))))
        start += len(tokens)
    return words


def _guesses(words: Sequence[_WordRead], log_probs: Tensor) -> list[Guess]:
    """With one gather and one copy from the device for the whole batch."""
    top = max((word.question.top for word in words if not word.question.choices), default=0)
    likeliest = log_probs.topk(min(top, log_probs.shape[1])).indices.cpu().numpy()
    # For each word, a row for each position read: the token that is present, and then those asked about.
    tables = [np.column_stack([word.present, _asked_tokens(word, likeliest)]) for word in words]
    rows = np.concatenate([np.repeat(word.rows, table.shape[1]) for word, table in zip(words, tables)])
    tokens = np.concatenate([table.ravel() for table in tables])
    gathered = log_probs[rows, tokens].cpu().numpy()

    guesses = []
    start = 0
    for table in tables:
        scores = gathered[start : start + table.size].reshape(table.shape)
        guesses.append(Guess(loss=float(-scores[:, 0].mean()), tokens=table[:, 1:], log_probs=scores[:, 1:]))
        start += table.size
    return guesses


def _asked_tokens(word: _WordRead, likeliest: np.ndarray) -> np.ndarray:
    if word.question.choices:
        return np.array([word.question.choices[word.place]] * len(word.rows))
    return likeliest[word.rows, : word.question.top]


@cache
def masked_lm(name: str, precision: str = "auto", device: str | None = None) -> MaskedLM:
    return MaskedLM(name, precision, device)
