"""Find the likeliest way to cut a run of letters into words."""

import re
from itertools import pairwise
from math import inf
from typing import NamedTuple

from unswap.repairs.decoding.word_list import WordList

LONGEST_WORD = 20
ANY_LETTER = 3.0  # the cost of a letter that is drawn at random. A language costs about 2 a letter.
# By length, the least score of a piece. Most strings of up to three letters are some abbreviation.
_LEAST_SCORES = {1: -5.0, 2: -9.0, 3: -11.5}
_STRAY = 7.0  # the cost of a character that is part of no word
_FEWEST_LETTERS = 3
_LETTERS = re.compile(r"[^\W\d_]+")


class Segments(NamedTuple):
    words: list[str]
    score: float  # minus infinity if there is no way


def segment(letters: str, words: WordList, *, with_strays: bool = False) -> Segments:
    """`letters` is in its plain form. Stray characters that stand together come back as one word."""
    common = words.common
    scores = [0.0] + [-inf] * len(letters)  # of the best way to read each beginning
    starts = [0] * len(scores)  # of its last piece
    for start in range(len(letters)):
        so_far = scores[start]
        if so_far == -inf:
            continue
        if with_strays and so_far - _STRAY > scores[start + 1]:
            scores[start + 1] = so_far - _STRAY
            starts[start + 1] = start
        for end in range(start + 1, min(start + LONGEST_WORD, len(letters)) + 1):
            score = common.get(letters[start:end])
            if score and score > _LEAST_SCORES.get(end - start, -inf) and so_far + score > scores[end]:
                scores[end] = so_far + score
                starts[end] = start
    if scores[-1] == -inf:
        return Segments([], -inf)
    return Segments(_pieces(letters, starts, words), scores[-1])


def is_piece(word: str, words: WordList) -> bool:
    """Whether `segment` takes it for a word."""
    return words.common.get(word, -inf) > _LEAST_SCORES.get(len(word), -inf)


def reads_as_words(text: str, words: WordList) -> bool:
    """Whether `text` is likelier as words of the language than as random characters."""
    runs = _LETTERS.findall(text.lower())
    if sum(map(len, runs)) < max(len(text) / 2, _FEWEST_LETTERS):
        return False
    return sum(segment(run, words, with_strays=True).score + ANY_LETTER * len(run) for run in runs) > 0


def cut_like(written: str, pieces: list[str]) -> str:
    """`written` with a space wherever `pieces`, which spell it in small letters, have one."""
    cut = []
    start = 0
    for piece in pieces:
        cut.append(written[start : start + len(piece)])
        start += len(piece)
    return " ".join(cut)


def _pieces(letters: str, starts: list[int], words: WordList) -> list[str]:
    cuts = [len(letters)]
    end = len(letters)
    follows_stray = False  # going backwards
    while end:
        start = starts[end]
        is_stray = not is_piece(letters[start:end], words)
        if is_stray and follows_stray:
            cuts.pop()
        cuts.append(start)
        follows_stray = is_stray
        end = start
    cuts.reverse()
    return [letters[start:end] for start, end in pairwise(cuts)]
