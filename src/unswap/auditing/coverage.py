"""Whether a text is in a language that the lexicon covers. If it is not, surviving says nothing."""

from unswap.lexicon.lexicon import Lexicon
from unswap.lexicon.read import is_built_in
from unswap.lexicon.wordnet import BITS, wordnet
from unswap.text import Text


def is_covered(text: Text, lexicon: Lexicon) -> bool:
    """At least half of its words are known, not counting numbers and what may be names."""
    known = unknown = 0
    for word in map(text.original, range(len(text))):
        if wordnet().tags(word) != BITS["NNP"] or (not is_built_in(lexicon) and word in lexicon):
            known += len(word) > 2  # every language has words like "a", "no" and "me"
        elif word.isalpha() and not (word.isascii() and (word[0].isupper() or len(word) <= 2)):
            unknown += 1
    return known >= unknown
