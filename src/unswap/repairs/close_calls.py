"""Let a masked language model settle the decoder's close calls. A text that has any costs one pass."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from unswap.language.usage import Usage
from unswap.models.masked_lm import Guess, MaskedLM, Question
from unswap.repairs.decoding.decoded import CloseCall, Decoded, Finding
from unswap.repairs.repair import DIGITS

FIT_WEIGHT = 0.6  # of the context against the spelling; about what the channel's fitted weights give it


def settled(decoded_texts: Sequence[Decoded], lm: MaskedLM, usage: Usage) -> list[Decoded]:
    """Only the words that the decoder takes for disguised are asked about. The rest are left to the channel."""
    plans = [_plan(decoded, lm) for decoded in decoded_texts]
    questions = [_question(decoded.text, calls, lm) for decoded, plan in zip(decoded_texts, plans) for calls in plan]
    answers = iter(lm.ask(questions))
    results = []
    for decoded, plan in zip(decoded_texts, plans):
        picks = [_pick(call, guess, lm, usage) for calls in plan for call, guess in zip(calls, next(answers))]
        changes = sorted(pick for pick in picks if pick.new != decoded.text[pick.start : pick.end])
        respelt = decoded.respelt | {pick.new for pick in picks}
        results.append(replace(decoded.then(changes), close_calls=(), respelt=respelt))
    return results


def _plan(decoded: Decoded, lm: MaskedLM) -> list[list[CloseCall]]:
    """The calls of each passage."""
    calls = [_without_written(call) for call in decoded.close_calls if call.is_disguised]
    calls = [call for call in calls if _are_one_token(call, lm).count(True) > 1]
    if not calls:
        return []
    (pieces,) = lm.reader.pieces([decoded.text])
    groups = pieces.groups({number: (call.start, call.end) for number, call in enumerate(calls)})
    return [[calls[number] for number in group] for group in groups]


def _without_written(call: CloseCall) -> CloseCall:
    return call._replace(choices=tuple(choice for choice in call.choices if choice.text != call.written))


def _are_one_token(call: CloseCall, lm: MaskedLM) -> list[bool]:
    return [len(lm.reader.tokens(choice.text)) == 1 for choice in call.choices]


def _question(text: str, calls: list[CloseCall], lm: MaskedLM) -> Question:
    return Question(
        text=text,
        spans=tuple((call.start, call.end) for call in calls),
        hide="word",
        choices=tuple(tuple(lm.reader.tokens(choice.text)[0] for choice in call.choices) for call in calls),
    )


def _pick(call: CloseCall, guess: Guess, lm: MaskedLM, usage: Usage) -> Finding:
    """A choice of several tokens cannot fill one mask, so it is taken to fit as well as the others on average."""
    texts = [choice.text for choice in call.choices]
    is_one_token = _are_one_token(call, lm)
    fits = guess.log_probs[0] - [usage.log_share(text) for text in texts]
    fits = np.where(is_one_token, fits, fits[is_one_token].mean())
    chances = softmax(np.log([choice.chance for choice in call.choices]) + FIT_WEIGHT * fits)
    best = int(chances.argmax())
    return Finding(call.start, call.end, texts[best], evidence=0, confidence=round(float(chances[best]), DIGITS))
