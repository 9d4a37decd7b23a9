"""What a repair would make of a word by itself, without asking a model. An attack uses this to order its candidates."""

from collections.abc import Sequence

from unswap.repairs.decoding.decoded import Decoded
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex
from unswap.repairs.noisy_channel.decide import text_without_context
from unswap.repairs.noisy_channel.parse import parse


def likely_readings(words: Sequence[Decoded], index: CandidateIndex, least_odds: float, threshold: float) -> list[str]:
    """`least_odds` is the log-odds without context above which the repair reads a word."""
    return [text_without_context(parsed, parsed.replaceable(least_odds), threshold) for parsed in parse(words, index)]
