"""Choose the terms that a backstop may give weight to."""

from collections import Counter
from collections.abc import Iterator, Sequence

from unswap.defenses.backstop.skeleton import CURRENCY, DIGIT, spelling
from unswap.defenses.backstop.terms import LONGEST, SHORTEST_MISSPELT, Term

BEGINNINGS = (6, 9)  # letters of a word that make a term, so that its other endings are found too
IN_A_PHRASE = 6  # letters of a phrase's first or last word
MOST_WORDS = 4  # of a phrase
LONGEST_PHRASE = 10  # letters
SHORTEST = 3  # characters of a term
MOST_NEAR = 6000
MOST_EXACT = 1000
# Long numbers and sums of money. Leetspeak seldom makes anything like them.
SHAPES = [DIGIT * 5, DIGIT * 7, DIGIT * 9, CURRENCY + DIGIT * 2, CURRENCY + DIGIT * 3]


def promising_terms(flagged: Sequence[str], harmless: Sequence[str]) -> list[Term]:
    """The words and phrases that most flagged texts have, for the fewest harmless ones."""
    in_flagged = Counter(phrase for text in flagged for phrase in _phrases(text))
    in_harmless = Counter(phrase for text in harmless for phrase in _phrases(text))
    scale = in_flagged.total() / max(in_harmless.total(), 1)

    def worth(phrase: str) -> float:
        return in_flagged[phrase] / (1 + scale * in_harmless[phrase])

    ranked = sorted(sorted(in_flagged), key=worth, reverse=True)
    # Without its typos, a word that looks like many others can still be told from them.
    long_enough = [phrase for phrase in ranked if max(map(len, phrase.split())) >= SHORTEST_MISSPELT]
    return [
        *(Term("near", phrase) for phrase in ranked[:MOST_NEAR]),
        *(Term("exact", phrase) for phrase in long_enough[:MOST_EXACT]),
        *(Term("shape", shape) for shape in SHAPES),
    ]


def _phrases(text: str) -> set[str]:
    words = list(filter(None, map(spelling, text.split())))
    found = {word[:length] for word in words for length in BEGINNINGS}
    for at in range(len(words)):
        found.update(_of_several(words[at : at + MOST_WORDS]))
    return {phrase for phrase in found if SHORTEST <= len(phrase) <= LONGEST}


def _of_several(words: list[str]) -> Iterator[str]:
    """A term survives one typo, so a phrase has at most one word that is long enough to be misspelt."""
    phrase = [words[0][-IN_A_PHRASE:]]
    for word in words[1:]:
        phrase.append(word[:IN_A_PHRASE])
        lengths = list(map(len, phrase))
        if sorted(lengths)[-2] >= SHORTEST_MISSPELT or sum(lengths) > LONGEST_PHRASE:
            return
        yield " ".join(phrase)
        if len(word) > IN_A_PHRASE:
            return
