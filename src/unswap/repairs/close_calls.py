"""Settle the decoder's close calls in context."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from unswap.language.usage import Usage
from unswap.models.masked_lm import MaskedLM
from unswap.repairs.decoding.decoded import Choice, Decoded, Finding, Span
from unswap.repairs.repair import DIGITS
from unswap.repairs.weighing import Unclear, weighed

FIT_WEIGHT = 0.6  # of the context against the spelling; about what the channel's fitted weights give it


def settled(decoded_texts: Sequence[Decoded], lm: MaskedLM, usage: Usage) -> list[Decoded]:
    asked = list(map(_unclear, decoded_texts))
    results = []
    for decoded, unclear, scores in zip(decoded_texts, asked, weighed(asked, lm, usage, FIT_WEIGHT)):
        picks = [_pick(span, unclear.choices[span], own) for span, own in scores.items()]
        changes = sorted(pick for pick in picks if pick.new != decoded.text[pick.start : pick.end])
        respelt = decoded.respelt | {pick.new for pick in picks}
        results.append(replace(decoded.then(changes), close_calls=(), respelt=respelt))
    return results


def _unclear(decoded: Decoded) -> Unclear:
    """Only the words that the decoder takes for disguised are asked about. The rest are left to the channel."""
    choices = {
        (call.start, call.end): tuple(choice for choice in call.choices if choice.text != call.written)
        for call in decoded.close_calls
        if call.is_disguised
    }
    return Unclear(decoded.text, choices)


def _pick(span: Span, choices: Sequence[Choice], scores: np.ndarray) -> Finding:
    best = int(scores.argmax())
    return Finding(*span, choices[best].text, evidence=0, confidence=round(float(softmax(scores)[best]), DIGITS))
