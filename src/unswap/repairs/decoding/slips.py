"""The common words that a misspelt one could be, and what the slips between them cost."""

from rapidfuzz.distance import OSA, Editop, Levenshtein
from rapidfuzz.process import extract

from unswap.repairs.decoding.word_list import WordList

DOUBLING = 3.0  # a letter is doubled, or one of two is lost
LOST_VOWEL = 5.5
SWAP = 6.0  # of two neighbours
SIMILAR = 7.0  # a letter in place of one that looks or sounds like it
LOST_CONSONANT = 7.5
OTHER_VOWEL = 9.0
STRAY = 9.5  # any letter is added
OTHER = 11.0  # any letter in place of another
SCRAMBLE = 11.0  # the inner letters are in any order
AT_THE_START = 2.5  # added for a slip in the first letter, which readers lean on

SHORTEST = 3  # letters in a word that a slip may hide, or make
LONG = 8  # letters, from which a word is still read with any two slips
SHORTEST_SCRAMBLED = 6
_SIMILAR_PAIRS = {"il", "li", "uv", "vu", "gq", "qg", "ck", "kc", "sz", "zs", "iy", "yi"}


def near_words(word: str, words: WordList, *, is_listed: bool) -> set[str]:
    """A word that wordfreq lists is too likely itself for the wider searches to find a better one."""
    found = one_slip_from(word, words)
    if not found and not is_listed and len(word) >= LONG:
        found = _within(2, word, [other for length in _lengths(word) for other in words.starting(word[0], length)])
    if not is_listed and len(word) >= SHORTEST_SCRAMBLED:
        found.update(words.with_same_letters(word))
    return found.union(words.with_same_consonants(word)) - {word}


def one_slip_from(word: str, words: WordList) -> set[str]:
    return _within(1, word, [other for length in _lengths(word) for other in words.sharing_a_half(word, length)])


def _lengths(word: str) -> range:
    return range(max(len(word) - 1, SHORTEST), len(word) + 2)


def _within(slips: int, word: str, others: list[str]) -> set[str]:
    return {other for other, _, _ in extract(word, others, scorer=OSA.distance, score_cutoff=slips, limit=None)}


def least_cost(meant: str, written: str) -> float:
    """A bound on `slip_cost` that is far quicker to find."""
    return min(DOUBLING * OSA.distance(meant, written), SCRAMBLE)


def slip_cost(meant: str, written: str, vowels: str) -> float:
    cost = AT_THE_START if meant[0] != written[0] else 0.0
    if len(meant) == len(written) and sorted(meant) == sorted(written):
        return cost + min(SWAP * OSA.distance(meant, written), SCRAMBLE)
    return cost + sum(_cost(slip, meant, written, vowels) for slip in Levenshtein.editops(meant, written))


def _cost(slip: Editop, meant: str, written: str, vowels: str) -> float:
    if slip.tag == "insert":
        return DOUBLING if _is_doubled(written, slip.dest_pos) else STRAY
    letter = meant[slip.src_pos]
    if slip.tag == "delete":
        if _is_doubled(meant, slip.src_pos):
            return DOUBLING
        return LOST_VOWEL if letter in vowels else LOST_CONSONANT
    other = written[slip.dest_pos]
    if letter + other in _SIMILAR_PAIRS:
        return SIMILAR
    return OTHER_VOWEL if letter in vowels and other in vowels else OTHER


def _is_doubled(word: str, at: int) -> bool:
    return word[at] * 2 in word[max(at - 1, 0) : at + 2]
