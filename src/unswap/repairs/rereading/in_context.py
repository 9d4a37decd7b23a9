"""Let a masked language model weigh the choices of each doubt. A text that has any costs one pass."""

from collections.abc import Sequence

import numpy as np

from unswap.language.usage import Usage
from unswap.models.masked_lm import Guess, MaskedLM, Question
from unswap.repairs.rereading.doubts import Doubt, Readings, choices_by

SURE = 0.99  # the chance above which a choice is not asked about
FIT_WEIGHT = 0.8  # of the context against the spelling


def in_context(texts: Sequence[Readings], lm: MaskedLM, usage: Usage) -> list[Readings]:
    plans = [_plan(readings, lm) for readings in texts]
    questions = [_question(readings.text, doubts, lm) for readings, plan in zip(texts, plans) for doubts in plan]
    answers = iter(lm.ask(questions))
    results = []
    for readings, plan in zip(texts, plans):
        guesses = {doubt: guess for doubts in plan for doubt, guess in zip(doubts, next(answers))}
        weighed = [_weighed(own, guesses[own], lm, usage) if own in guesses else own for own in readings.doubts]
        results.append(Readings.of(readings.text, weighed))
    return results


def _plan(readings: Readings, lm: MaskedLM) -> list[list[Doubt]]:
    """The doubts of each passage."""
    doubts = [own for own in readings.doubts if own.choices[0].chance < SURE and sum(_are_one_token(own, lm)) > 1]
    if not doubts:
        return []
    (pieces,) = lm.reader.pieces([readings.text])
    groups = pieces.groups({number: (doubt.start, doubt.end) for number, doubt in enumerate(doubts)})
    return [[doubts[number] for number in group] for group in groups]


def _are_one_token(doubt: Doubt, lm: MaskedLM) -> list[bool]:
    tokens = [lm.reader.tokens(choice.text) for choice in doubt.choices]
    return [len(own) == 1 and own != [lm.tokenizer.unk_token_id] for own in tokens]


def _question(text: str, doubts: list[Doubt], lm: MaskedLM) -> Question:
    return Question(
        text=text,
        spans=tuple((doubt.start, doubt.end) for doubt in doubts),
        hide="word",
        choices=tuple(tuple(lm.reader.tokens(choice.text)[0] for choice in doubt.choices) for doubt in doubts),
    )


def _weighed(doubt: Doubt, guess: Guess, lm: MaskedLM, usage: Usage) -> Doubt:
    """A choice of several tokens cannot fill one mask, so it is taken to fit as well as the others on average."""
    texts = [choice.text for choice in doubt.choices]
    is_one_token = _are_one_token(doubt, lm)
    fits = guess.log_probs[0] - [usage.log_share(text) for text in texts]
    fits = np.where(is_one_token, fits, fits[is_one_token].mean())
    scores = np.log([choice.chance for choice in doubt.choices]) + FIT_WEIGHT * fits
    return doubt._replace(choices=choices_by(dict(zip(texts, scores.tolist()))))
