"""Which origins may replace a word: those that would keep its meaning if the writer did mean it.

Rarity is evidence of an attack, and "tarragon" is as rare as any attacker's word. So evidence alone is never enough.
"""

from unswap.language.english.negating import polarity
from unswap.language.english.wordnet import BITS, wordnet
from unswap.language.english.words import STOP_WORDS, is_number
from unswap.language.usage import Usage, is_foreign

CLOSE = 0.7  # the least cosine of two words that WordNet does not list as synonyms
RELATED = 0.6  # the least cosine of an everyday word and a listed synonym
COMMONER = 4.0  # the least log-ratio of a word's use to that of its misspelling
EVERYDAY = -10.0  # the log-share of the commonest 2,000 words or so
WELL_KNOWN = -12.5  # the log-share of a name whose spelling can be trusted
SHORTEST_FOREIGN = 5  # a shorter typo is often a word of some language by chance

NOUN = BITS["NN"] | BITS["NNS"] | BITS["NNP"]
_BASE_FORMS = BITS["NN"] | BITS["VB"] | BITS["JJ"] | BITS["RB"]
_DEGREE = BITS["JJR"] | BITS["JJS"]


def may_be_name(word: str) -> bool:
    """Whether WordNet has `word` as a name, or does not have it."""
    return bool(wordnet().tags(word) & BITS["NNP"])


def is_synonym(word: str, origin: str, cosine: float, listed: bool, usage: Usage) -> bool:
    """`listed` says whether WordNet gives the two a sense in common."""
    tags, origin_tags = wordnet().tags(word), wordnet().tags(origin)
    if word in STOP_WORDS or may_be_name(word) or origin_tags == BITS["NNP"]:
        return False
    if usage.log_share(word) > EVERYDAY and cosine < RELATED:  # it shares some remote sense with many words
        return False
    # Near a noun lie other things of its kind, as "tomato" lies near "spinach".
    is_close = cosine >= CLOSE and bool(tags & origin_tags) and not tags & NOUN
    return (listed or is_close) and _same_form(tags, origin_tags) and polarity(word) == polarity(origin)


def is_misspelling(word: str, origin: str, usage: Usage) -> bool:
    """For an `origin` that is one slip from `word`."""
    if _is_english(word) or (is_foreign(word) and len(word) >= SHORTEST_FOREIGN):
        return False
    if polarity(word) not in ("", polarity(origin)):
        return False
    if may_be_name(origin) and (word in usage or usage.log_share(origin) < WELL_KNOWN):  # names have many spellings
        return False
    return usage.log_share(origin) - usage.log_share(word) >= COMMONER


def is_split(first: str, second: str) -> bool:
    """For two words that spell a third. "In formal" and "now here" are not "informal" and "nowhere"."""
    if _is_english(first) and _is_english(second):
        return not polarity(first + second) and not is_number(first + second)
    return True


def _same_form(tags: int, origin_tags: int) -> bool:
    """An attack may put a base form for any other, but "hardest" is no form of a plain "hard"."""
    if tags & _DEGREE != origin_tags & _DEGREE:
        return False
    return bool(tags & (_BASE_FORMS | origin_tags))


def _is_english(word: str) -> bool:
    return word in wordnet() or bool(wordnet().synsets(word))
