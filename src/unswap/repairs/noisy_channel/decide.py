"""From the evidence on each word to a text's suspicion, and the edits that are worth making.

A text has one of a few rates of tampering. Its words decide which, and that rate is every word's prior. So an odd word
stays in an ordinary text, and goes in one that has several.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit, logsumexp

from unswap.core.text import match_case
from unswap.errors import InputError
from unswap.repairs.noisy_channel.parse import Reading
from unswap.repairs.repair import Fix, Repaired

RATES = np.array([0.004, 0.03, 0.08, 0.2])  # the first is clean text's: people make slips too
PRIOR = np.log([0.97, 0.01, 0.01, 0.01])
FITTED_RATE = 0.08  # the share of tampered words that the log-odds assume
DISGUISE = 6.0  # the log-odds of a word that had one
_SHIFTS = logit(RATES) - logit(FITTED_RATE)  # what each rate adds to a word's log-odds


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"A repair's threshold is a chance above 0 and up to 1, not {threshold}.")


def weigh(reading: Reading, log_odds: Mapping[int, np.ndarray]) -> tuple[float, dict[int, float]]:
    """The chance that the text was attacked, and that each word was made from an origin that may replace it.

    `log_odds` replaces those without context. Only its words, and those that had a disguise, get a chance.
    """
    totals = {position: origins.total for position, origins in reading.origins.items()}
    totals |= {position: _total(own) for position, own in log_odds.items()}
    totals |= dict.fromkeys(reading.text.changed, DISGUISE)
    at_rate = np.array(list(totals.values()))[:, None] + _SHIFTS
    rates = PRIOR + (np.logaddexp(0, at_rate) + np.log1p(-RATES)).sum(0)
    rates = np.exp(rates - logsumexp(rates))

    chances = {position: _chance(own, reading.penalties[position], rates) for position, own in log_odds.items()}
    chances |= dict.fromkeys(reading.text.changed, float(expit(DISGUISE + _SHIFTS) @ rates))
    return float(rates[1:].sum()), chances


def repaired(reading: Reading, log_odds: Mapping[int, np.ndarray], threshold: float) -> Repaired:
    """Only the words in `log_odds`, which were read in context, may be replaced."""
    text = reading.text
    suspicion, chances = weigh(reading, log_odds)
    swaps = dict(text.changed)
    for position, own in log_odds.items():
        scores = own - reading.penalties[position]
        # A lifted disguise explains the word already, unless it is still likelier wrong than right.
        if chances[position] >= threshold and (position not in swaps or scores.max() > 0):
            swaps[position] = match_case(reading.origins[position].words[scores.argmax()], text.word(position))
    text = text.with_swaps(sorted(swaps.items()))
    fixes = [Fix(e.start, e.old, e.new, round(chances[at], 3)) for e, (at, _) in zip(text.edits, text.swaps)]
    return Repaired(text.string, list(fixes), round(suspicion, 3))


def _chance(log_odds: np.ndarray, penalties: np.ndarray, rates: np.ndarray) -> float:
    """Forbidden origins count against an edit, so that a poor second choice does not inherit their evidence."""
    edit = _total(log_odds - penalties) + _SHIFTS
    forbidden = _total(log_odds[np.isinf(penalties)]) + _SHIFTS
    return float(expit(edit - np.logaddexp(0, forbidden)) @ rates)


def _total(log_odds: np.ndarray) -> float:
    return float(np.logaddexp.reduce(log_odds, initial=-np.inf))
