"""From the evidence on each word to a text's suspicion, and the edits that are worth making.

A text has one of a few rates of tampering. Its words decide which, and that rate is every word's prior. So an odd word
stays in an ordinary text, and goes in one that has several.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy.special import expit, logit, softmax

from unswap.core.text import Text, match_case
from unswap.errors import InputError
from unswap.repairs.noisy_channel.candidate_index import total_log_odds
from unswap.repairs.noisy_channel.parse import ParsedText
from unswap.repairs.repair import Repaired, ScoredEdit

RATES = np.array([0.004, 0.03, 0.08, 0.2])  # the first is clean text's: people make slips too
PRIOR = np.log([0.97, 0.01, 0.01, 0.01])
FITTED_RATE = 0.08  # the share of tampered words that the log-odds assume
DISGUISE = 6.0  # the log-odds of a word that had one
_SHIFTS = logit(RATES) - logit(FITTED_RATE)  # what each rate adds to a word's log-odds
_DIGITS = 3

# By position, the log-odds of each origin of the words that a model has read in context. Only those are replaced.
LogOdds = Mapping[int, np.ndarray]


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"A repair's threshold is a chance above 0 and up to 1, not {threshold}.")


def repaired(parsed: ParsedText, log_odds: LogOdds, threshold: float) -> Repaired:
    rate_chances = _rate_chances(_word_totals(parsed, log_odds).values())
    chances = _edit_chances(parsed, log_odds, rate_chances)
    text = _edited(parsed, log_odds, [position for position in log_odds if chances[position] >= threshold])
    edits = [
        ScoredEdit(edit.start, edit.old, edit.new, confidence=round(chances[position], _DIGITS))
        for edit, position in zip(text.edits, text.changed)
    ]
    suspicion = float(rate_chances[1:].sum())
    return Repaired(text.string, list(edits), round(suspicion, _DIGITS))


def edit_chances(parsed: ParsedText, log_odds: LogOdds) -> list[float]:
    """For each word in `log_odds`, the chance that it was made from an origin that may replace it."""
    chances = _edit_chances(parsed, log_odds, _rate_chances(_word_totals(parsed, log_odds).values()))
    return [chances[position] for position in log_odds]


def text_without_context(parsed: ParsedText, positions: Iterable[int], threshold: float) -> str:
    """The text if no model reads the words at `positions`, and it is known to be attacked at FITTED_RATE."""
    log_odds = {position: parsed.origins[position].log_odds for position in positions}
    rate_chances = np.where(RATES == FITTED_RATE, 1.0, 0.0)
    chances = _edit_chances(parsed, log_odds, rate_chances)
    return _edited(parsed, log_odds, [position for position in log_odds if chances[position] >= threshold]).string


def _word_totals(parsed: ParsedText, log_odds: LogOdds) -> dict[int, float]:
    """The log-odds that each word was tampered with, on the best evidence that there is for it."""
    totals = {position: origins.total for position, origins in parsed.origins.items()}
    totals |= {position: total_log_odds(own) for position, own in log_odds.items()}
    totals |= dict.fromkeys(parsed.undisguised, DISGUISE)
    return totals


def _rate_chances(word_totals: Iterable[float]) -> np.ndarray:
    """The chance that the text has each of RATES."""
    at_each_rate = np.array(list(word_totals))[:, None] + _SHIFTS
    log_likelihoods = np.logaddexp(0, at_each_rate) + np.log1p(-RATES)
    return softmax(PRIOR + log_likelihoods.sum(0))


def _edit_chances(parsed: ParsedText, log_odds: LogOdds, rate_chances: np.ndarray) -> dict[int, float]:
    chances = {
        position: float(_chance_at_each_rate(own, parsed.penalties[position]) @ rate_chances)
        for position, own in log_odds.items()
    }
    return chances | dict.fromkeys(parsed.undisguised, float(expit(DISGUISE + _SHIFTS) @ rate_chances))


def _chance_at_each_rate(log_odds: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Forbidden origins count against an edit, so that a poor second choice does not inherit their evidence."""
    allowed = total_log_odds(log_odds - penalties) + _SHIFTS
    forbidden = total_log_odds(log_odds[np.isinf(penalties)]) + _SHIFTS
    return expit(allowed - np.logaddexp(0, forbidden))


def _edited(parsed: ParsedText, log_odds: LogOdds, positions: Iterable[int]) -> Text:
    """The text without its disguises, and with the likeliest origin at each of `positions`."""
    swaps = dict(parsed.undisguised)
    for position in positions:
        scores = log_odds[position] - parsed.penalties[position]
        # A disguise explains the word already, unless what it hid is still likelier wrong than right.
        if position not in parsed.undisguised or scores.max() > 0:
            origin = parsed.origins[position].words[scores.argmax()]
            swaps[position] = match_case(origin, parsed.text.word(position))
    return parsed.text.with_swaps(sorted(swaps.items()))
