"""Let a masked language model weigh the ways to read some words. A text that has any costs one pass."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unswap.language.usage import Usage
from unswap.models.masked_lm import Guess, MaskedLM, Question
from unswap.repairs.decoding.decoded import Choice, Span


class Unclear(NamedTuple):
    text: str
    choices: dict[Span, tuple[Choice, ...]]  # in the order of the text


Scores = dict[Span, np.ndarray]  # the logarithm of each choice's weight


def weighed(texts: Sequence[Unclear], lm: MaskedLM, usage: Usage, fit_weight: float) -> list[Scores]:
    """`fit_weight` is that of the context against the spelling. Words that the model cannot tell apart are left out."""
    passes = [(number, spans) for number, unclear in enumerate(texts) for spans in _passages(unclear, lm)]
    answers = lm.ask([_question(texts[number], spans, lm) for number, spans in passes])
    found: list[Scores] = [{} for _ in texts]
    for (number, spans), guesses in zip(passes, answers):
        for span, guess in zip(spans, guesses):
            choices = texts[number].choices[span]
            chances = [choice.chance for choice in choices]
            found[number][span] = np.log(chances) + fit_weight * _fits(choices, guess, lm, usage)
    return found


def _passages(unclear: Unclear, lm: MaskedLM) -> list[list[Span]]:
    spans = [span for span, choices in unclear.choices.items() if sum(_are_one_token(choices, lm)) > 1]
    if not spans:
        return []
    (pieces,) = lm.reader.pieces([unclear.text])
    return [[spans[number] for number in group] for group in pieces.groups(dict(enumerate(spans)))]


def _are_one_token(choices: Sequence[Choice], lm: MaskedLM) -> list[bool]:
    tokens = [lm.reader.tokens(choice.text) for choice in choices]
    return [len(own) == 1 and own != [lm.tokenizer.unk_token_id] for own in tokens]


def _question(unclear: Unclear, spans: list[Span], lm: MaskedLM) -> Question:
    first_tokens = [tuple(lm.reader.tokens(choice.text)[0] for choice in unclear.choices[span]) for span in spans]
    return Question(text=unclear.text, spans=tuple(spans), hide="word", choices=tuple(first_tokens))


def _fits(choices: Sequence[Choice], guess: Guess, lm: MaskedLM, usage: Usage) -> np.ndarray:
    """A choice of several tokens cannot fill one mask, so it is taken to fit as well as the others on average."""
    is_one_token = _are_one_token(choices, lm)
    fits = guess.log_probs[0] - [usage.log_share(choice.text) for choice in choices]
    return np.where(is_one_token, fits, fits[is_one_token].mean())
