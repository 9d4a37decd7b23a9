"""From the evidence on each word to a text's suspicion, and the edits that are worth making.

A text has one of a few rates of tampering. Its words decide which, and that rate is every word's prior. So an odd word
stays in an ordinary text, and goes in one that has several.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from unswap.core.text import Text, match_case
from unswap.repairs.decoding.evidence import ATTACKED
from unswap.repairs.noisy_channel.candidate_index import total_log_odds
from unswap.repairs.noisy_channel.parse import ParsedText
from unswap.repairs.noisy_channel.weights import SYNONYM
from unswap.repairs.repair import DIGITS, Repaired, ScoredEdit

RATES = np.array([0.004, 0.03, 0.08, 0.2])  # the first is clean text's: people make slips too
PRIOR = np.log([1 - ATTACKED, ATTACKED / 3, ATTACKED / 3, ATTACKED / 3])
FITTED_RATE = 0.08  # the share of tampered words that the log-odds assume
_SHIFTS = logit(RATES) - logit(FITTED_RATE)  # what each rate adds to a word's log-odds

# By position, the log-odds of each origin of the words that a model has read in context. Only those are replaced.
LogOdds = Mapping[int, np.ndarray]


class _Rates(NamedTuple):
    """The chance that the text has each of RATES."""

    overall: np.ndarray
    for_synonyms: np.ndarray  # without the typos that the decoder mended, which say little of a choice of words


def repaired(parsed: ParsedText, log_odds: LogOdds, threshold: float) -> Repaired:
    rates = _rates(parsed, log_odds)
    chances = _edit_chances(parsed, log_odds, rates)
    text = _edited(parsed, log_odds, [position for position in log_odds if chances[position] >= threshold])
    edits = [
        ScoredEdit(edit.start, edit.old, edit.new, confidence=round(chances[position], DIGITS))
        for edit, position in zip(text.edits, text.changed)
    ]
    # Plain words lower the chance of a high rate, but they do not explain a disguise away.
    suspicion = max(float(rates.overall[1:].sum()), parsed.decoded.suspicion)
    return Repaired(text.string, list(parsed.decoded.edits_with(edits)), round(suspicion, DIGITS))


def edit_chances(parsed: ParsedText, log_odds: LogOdds) -> list[float]:
    """For each word in `log_odds`, the chance that it was made from an origin that may replace it."""
    chances = _edit_chances(parsed, log_odds, _rates(parsed, log_odds))
    return [chances[position] for position in log_odds]


def text_without_context(parsed: ParsedText, positions: Iterable[int], threshold: float) -> str:
    """The text if no model reads the words at `positions`, and it is known to be attacked at FITTED_RATE."""
    log_odds = {position: parsed.origins[position].log_odds for position in positions}
    rate_chances = np.where(RATES == FITTED_RATE, 1.0, 0.0)
    chances = _edit_chances(parsed, log_odds, _Rates(overall=rate_chances, for_synonyms=rate_chances))
    return _edited(parsed, log_odds, [position for position in log_odds if chances[position] >= threshold]).string


def _rates(parsed: ParsedText, log_odds: LogOdds) -> _Rates:
    """On the best evidence that there is for each word."""
    totals = {position: origins.total for position, origins in parsed.origins.items()}
    totals |= {position: total_log_odds(own) for position, own in log_odds.items()}
    return _Rates(
        overall=_rate_chances([*totals.values(), *parsed.mended]), for_synonyms=_rate_chances(totals.values())
    )


def _rate_chances(word_totals: Iterable[float]) -> np.ndarray:
    """From the log-odds that each word was tampered with."""
    at_each_rate = np.array(list(word_totals))[:, None] + _SHIFTS
    log_likelihoods = np.logaddexp(0, at_each_rate) + np.log1p(-RATES)
    return softmax(PRIOR + log_likelihoods.sum(0))


def _edit_chances(parsed: ParsedText, log_odds: LogOdds, rates: _Rates) -> dict[int, float]:
    chances = {}
    for position, own in log_odds.items():
        kind = parsed.origins[position].kinds[_best_origin(parsed, log_odds, position)]
        rate_chances = rates.for_synonyms if kind == SYNONYM else rates.overall
        chances[position] = float(_chance_at_each_rate(own, parsed.penalties[position]) @ rate_chances)
    return chances


def _best_origin(parsed: ParsedText, log_odds: LogOdds, position: int) -> int:
    return int((log_odds[position] - parsed.penalties[position]).argmax())


def _chance_at_each_rate(log_odds: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """Forbidden origins count against an edit, so that a poor second choice does not inherit their evidence."""
    allowed = total_log_odds(log_odds - penalties) + _SHIFTS
    forbidden = total_log_odds(log_odds[np.isinf(penalties)]) + _SHIFTS
    return expit(allowed - np.logaddexp(0, forbidden))


def _edited(parsed: ParsedText, log_odds: LogOdds, positions: Iterable[int]) -> Text:
    """The text with the likeliest origin at each of `positions`."""
    swaps = []
    for position in sorted(positions):
        origin = parsed.origins[position].words[_best_origin(parsed, log_odds, position)]
        swaps.append((position, match_case(origin, parsed.text.word(position))))
    return parsed.text.with_swaps(swaps)
