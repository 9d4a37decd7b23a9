"""How strongly the decoder's findings say that a text was attacked. Each figure is a log-likelihood ratio."""

from collections.abc import Sequence
from math import log, tanh

SLIP = 1.0  # everybody makes these
PLAYFUL = 2.3  # common in chat: stretched and glued words
DELIBERATE = 4.5  # rare without a wish to hide
HIDDEN = 7.0  # meant for a machine and not for a reader

ATTACKED = 0.03  # the share of texts that are taken to be attacked
PRIOR = log(ATTACKED / (1 - ATTACKED))
_PER_WORD = 0.13  # what each word takes from the sum, since a long text collects innocent findings


def text_evidence(findings: Sequence[float], text: str) -> float:
    """From the evidence of each finding in `text`. Padding cannot hide the strongest."""
    if not findings:
        return 0.0
    return max(*findings, in_all(findings, text))


def in_all(findings: Sequence[float], text: str) -> float:
    return sum(findings) - _PER_WORD * len(text.split())


def chance(log_odds: float) -> float:
    return (1 + tanh(log_odds / 2)) / 2
