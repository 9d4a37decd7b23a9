"""Ask a masked language model what else could stand in the place of a word."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import torch

from unswap.errors import InputError
from unswap.models.masked_lm import MaskedLM, Question
from unswap.models.passages import Span

OWN_MASKED_LM = "own"
PROPOSALS = 50  # for each word


def open_masked_lm(name: str | None, model: Any) -> MaskedLM | None:
    """For OWN_MASKED_LM, the checkpoint that `model` was loaded from, if that has a masked language model's head."""
    if name is None:
        return None
    if name != OWN_MASKED_LM:
        return _open(name, str(model.device))
    if not model.name_or_path or model.config.is_encoder_decoder:
        return None
    return _open_if_it_is_one(model.name_or_path, str(model.device))


def proposals(
    masked_lm: MaskedLM, texts: Sequence[str], spans: Sequence[Sequence[Span]]
) -> list[dict[Span, list[str]]]:
    """For each text, the likeliest words at its spans, in one pass. Spans far from the first are left out."""
    questions = []
    for text, own, pieces in zip(texts, spans, masked_lm.reader.pieces(texts)):
        near = [span for span in own if pieces.of(span) and pieces.passage(span) == pieces.passage(own[0])]
        questions.append(Question(text, tuple(sorted(near)), hide="word", top=PROPOSALS))
    asked = [question for question in questions if question.spans]
    with torch.autocast(masked_lm.runner.device.type, enabled=False):
        answers = dict(zip(asked, masked_lm.ask(asked)))
    found = []
    for question in questions:
        guesses = zip(question.spans, answers.get(question, ()))
        found.append(
            {span: list(filter(None, map(masked_lm.word, guess.tokens[0].tolist()))) for span, guess in guesses}
        )
    return found


@lru_cache(1)
def _open(name: str, device: str) -> MaskedLM:
    with torch.random.fork_rng(devices=[]):  # a resumed run loads it at another step, and must draw the same numbers
        return MaskedLM(name, "auto", device)


@lru_cache(1)
def _open_if_it_is_one(name: str, device: str) -> MaskedLM | None:
    try:
        return _open(name, device)
    except InputError:
        return None
