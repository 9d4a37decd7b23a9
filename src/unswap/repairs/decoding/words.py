"""The decoder's last step: weigh the readings of each odd word in its surroundings, and take the likely ones."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import exp
from typing import NamedTuple

from unswap.core.text import Edit
from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.chunks import OddWord
from unswap.repairs.decoding.decoded import Choice, CloseCall, Decoded, Finding, new_spans
from unswap.repairs.decoding.doubts import Surroundings
from unswap.repairs.decoding.readings import Kind, Reading
from unswap.repairs.decoding.splits import joined_around
from unswap.repairs.decoding.word_list import WordList
from unswap.repairs.repair import DIGITS

MOST_GAIN = 3.0  # in log-odds, for a reading among other disguises
LEAST_LEAD = 0.45  # the share that the likeliest reading needs among all, or the word is left as it is
RUNNER_UP = 0.05  # the least chance of one
_CHUNK = re.compile(r"\S+")
_EVIDENCE = {
    Kind.SLIP: evidence.SLIP,
    Kind.SPLIT: evidence.SLIP,
    Kind.GLUED: evidence.PLAYFUL,
    Kind.STRETCHED: evidence.PLAYFUL,
    Kind.ACCENTED: evidence.PLAYFUL,
    Kind.STARRED: evidence.PLAYFUL,
    Kind.SIGNS: evidence.DELIBERATE,
    Kind.BACKWARDS: evidence.PLAYFUL,
    Kind.LOOK_ALIKE: evidence.HIDDEN,
}

OddWordsOf = Callable[[str], tuple[OddWord, ...]]


class _Verdict(NamedTuple):
    edit: Edit  # which changes nothing if the word stays
    kind: Kind
    confidence: float
    choices: tuple[Choice, ...]


def with_words_read(decoded: Decoded, odd_words_of: OddWordsOf, words: WordList, threshold: float) -> Decoded:
    text = decoded.text
    odd = _odd_words(text, odd_words_of, words)
    if not odd:
        return decoded
    verdicts = [_verdict(text, word, gain, threshold) for word, gain in zip(odd, _gains(decoded, odd))]

    findings = []
    close_calls = []
    for (edit, kind, confidence, choices), span in zip(verdicts, new_spans(verdict.edit for verdict in verdicts)):
        is_disguised = confidence >= threshold
        if is_disguised:  # if it is unclear of what, the edit changes nothing and still counts as evidence
            findings.append(Finding(edit.start, edit.end, edit.new, _EVIDENCE[kind], round(confidence, DIGITS)))
        if len(choices) > 1:
            close_calls.append(CloseCall(*span, choices, edit.old, is_disguised))
    respelt = frozenset(found.new for found in findings)
    return replace(decoded.then(findings), close_calls=tuple(close_calls), respelt=respelt)


def _gains(decoded: Decoded, odd: list[OddWord]) -> list[float]:
    """The log-odds that each word's readings gain from the other disguises in the text."""
    own = [_EVIDENCE[word.readings[0].kind] if word.readings[0].log_odds > 0 else 0 for word in odd]
    total = evidence.in_all([*decoded.evidence, *own], decoded.text)
    return [min(max(total - part, 0), MOST_GAIN) for part in own]


def _odd_words(text: str, odd_words_of: OddWordsOf, words: WordList) -> list[OddWord]:
    """With their spans in `text`, and with the log-odds that their surroundings leave them."""
    odd_chunks = set(words.odd_chunks(text))
    if not odd_chunks:
        return []
    chunks = text.split()
    positions = [position for position, chunk in enumerate(chunks) if chunk in odd_chunks]
    odd = {position: odd_words_of(chunks[position]) for position in positions}
    joins = [joined_around(position, chunks, words) for position in positions]
    odd = {position: own for position, own in odd.items() if own}
    if not odd and not any(joins):
        return []
    starts = [chunk.start() for chunk in _CHUNK.finditer(text)]
    _put_in(filter(None, joins), odd, chunks, starts)
    return list(_in_context(text, starts, odd, Surroundings(chunks, odd, words)))


def _put_in(
    joins: Iterator[tuple[range, OddWord]], odd: dict[int, tuple[OddWord, ...]], chunks: list[str], starts: list[int]
) -> None:
    """A split word takes the place of its pieces' own readings, if it is likelier and single spaces cut it."""
    free_from = 0
    for pieces, joined in joins:
        is_spaced_once = starts[pieces[-1]] - starts[pieces[0]] == sum(len(chunks[at]) + 1 for at in pieces[:-1])
        apart = sum(max(word.readings[0].log_odds, 0) for at in pieces for word in odd.get(at, ()))
        if pieces[0] >= free_from and is_spaced_once and joined.readings[0].log_odds > apart:
            for at in pieces:
                odd.pop(at, None)
            odd[pieces[0]] = (joined,)
            free_from = pieces.stop


def _in_context(
    text: str, starts: list[int], odd: dict[int, tuple[OddWord, ...]], surroundings: Surroundings
) -> Iterator[OddWord]:
    for position in sorted(odd):
        for word in odd[position]:
            start = starts[position] + word.start
            end = starts[position] + word.end
            doubted = [
                Reading(own.log_odds - surroundings.doubt(position, text[start:end], own), own.text, own.kind)
                for own in word.readings
            ]
            yield OddWord(start, end, tuple(sorted(doubted, key=lambda reading: -reading.log_odds)))


def _verdict(text: str, word: OddWord, gain: float, threshold: float) -> _Verdict:
    written = text[word.start : word.end]
    best = word.readings[0]
    top = max(best.log_odds + gain, 0)  # so that no power overflows
    weights = {written: exp(-top)} | {reading.text: exp(reading.log_odds + gain - top) for reading in word.readings}
    total = sum(weights.values())
    confidence = 1 - weights[written] / total
    is_taken = confidence >= threshold and weights[best.text] / total >= LEAST_LEAD * confidence
    choices = [Choice(own, weight / total) for own, weight in weights.items() if weight / total >= RUNNER_UP]
    return _Verdict(
        edit=Edit(word.start, written, best.text if is_taken else written),
        kind=best.kind,
        confidence=confidence,
        choices=tuple(sorted(choices, key=lambda choice: -choice.chance)),
    )
