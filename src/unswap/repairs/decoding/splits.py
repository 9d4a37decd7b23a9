"""Join the pieces of a word that spaces have cut, as in "wond erful"."""

from unswap.core.text import plain
from unswap.repairs.decoding.chunks import OddWord
from unswap.repairs.decoding.readings import Kind, Reading
from unswap.repairs.decoding.word_list import PUNCTUATION, WordList

EACH_SPACE = 8.0  # its cost
MOST_PIECES = 3


def joined_around(position: int, chunks: list[str], words: WordList) -> tuple[range, OddWord] | None:
    """The chunks with which the odd one at `position` makes the likeliest word. Offsets count from the first."""
    if not chunks[position].strip(PUNCTUATION).isalpha():
        return None
    best = None
    for first in range(max(position - MOST_PIECES + 1, 0), position + 1):
        for last in range(max(first + 1, position), min(first + MOST_PIECES, len(chunks))):
            pieces = chunks[first : last + 1]
            word = "".join(pieces).strip(PUNCTUATION)
            if word.lower() not in words.common:
                continue
            odd = _joined(pieces, word, words)
            if odd and (best is None or odd.readings > best[1].readings):
                best = range(first, last + 1), odd
    return best


def _joined(pieces: list[str], word: str, words: WordList) -> OddWord | None:
    bare = [piece.strip(PUNCTUATION) for piece in pieces]
    if not (all(bare) and word.isalpha()) or any(piece.istitle() for piece in bare[1:]):  # a capital starts a word
        return None
    apart = sum(words.score(plain(piece)) for piece in bare)
    log_odds = words.common[word.lower()] - EACH_SPACE * (len(pieces) - 1) - apart
    if log_odds <= 0 or all(piece in words.language.thesaurus for piece in bare):
        return None
    start = pieces[0].index(bare[0])
    return OddWord(start, start + len(word) + len(pieces) - 1, (Reading(log_odds, word, Kind.SPLIT),))
