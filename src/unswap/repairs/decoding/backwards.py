"""Turn round a passage that is written backwards or upside down. A lone word is left to the last step."""

import re
from collections.abc import Callable

from unswap.language.disguises import turned_over
from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.word_list import PUNCTUATION, WordList

LEAST_WORDS = 2  # that make sense only when they are turned
LEAST_GAIN = 14.0  # in the score of the passage
_CLEARLY = 4.0  # the gain of such a word
_SHORTEST = 3  # letters in one
_BREAK = 6.0  # how far the gain may fall inside a passage
_CHUNK = re.compile(r"\S+")

Turn = Callable[[str], str]


def in_backward_passages(text: str, words: WordList) -> list[Finding]:
    odd = words.odd_chunks(text)
    if len(odd) < LEAST_WORDS:
        return []
    for turn in (_backwards,) if text.isascii() else (_backwards, _upside_down):
        turned = [turn(chunk).lower().strip(PUNCTUATION) for chunk in odd]
        if sum(len(word) >= _SHORTEST and word in words.ordinary for word in turned) >= LEAST_WORDS:
            return [
                Finding(start, end, _in_order(text[start:end], turn, words), evidence.DELIBERATE)
                for start, end in _passages(text, turn, words)
            ]
    return []


def _backwards(text: str) -> str:
    return text[::-1]


def _upside_down(text: str) -> str:
    return "".join(map(turned_over, reversed(text)))


def _passages(text: str, turn: Turn, words: WordList) -> list[tuple[int, int]]:
    """The runs of chunks that gain most by being turned."""
    chunks = list(_CHUNK.finditer(text))
    gains = [words.text_score(turn(chunk[0])) - words.text_score(chunk[0]) for chunk in chunks]
    passages = []
    first = 0
    while first < len(chunks):
        if gains[first] < 0:
            first += 1
            continue
        last, looked_at = _best_end(gains, first)
        own = gains[first : last + 1]
        if sum(own) >= LEAST_GAIN and sum(gain > _CLEARLY for gain in own) >= LEAST_WORDS:
            passages.append((chunks[first].start(), chunks[last].end()))
        first = looked_at + 1
    return passages


def _best_end(gains: list[float], first: int) -> tuple[int, int]:
    """Where the run from `first` has gained most, and where the search for that stopped."""
    best = 0.0
    total = 0.0
    last = first
    for at in range(first, len(gains)):
        total += gains[at]
        if total >= best:
            best = total
            last = at
        elif total < max(best - _BREAK, 0):
            break
    return last, at


def _in_order(passage: str, turn: Turn, words: WordList) -> str:
    """Either the whole passage was turned, or each word in its place."""
    whole = turn(passage)
    each = _CHUNK.sub(lambda chunk: turn(chunk[0]), passage)
    return each if turn is _backwards and _sentence_marks(each, words) > _sentence_marks(whole, words) else whole


def _sentence_marks(text: str, words: WordList) -> int:
    """How many of the marks of a sentence's start and end it has."""
    chunks = text.split()
    is_stop_word = words.language.is_stop_word
    marks = [text[0].isupper(), text[-1] in ".!?", is_stop_word(chunks[0]), not is_stop_word(chunks[-1])]
    return marks.count(True)
