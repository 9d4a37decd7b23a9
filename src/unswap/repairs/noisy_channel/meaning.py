"""Which origins may replace a word: those that would keep its meaning if the writer did mean it.

Rarity is evidence of an attack, and "tarragon" is as rare as any attacker's word. So evidence alone is never enough.
"""

from unswap.language.english.negating import polarity
from unswap.language.english.wordnet import BITS
from unswap.language.foreign import is_foreign
from unswap.repairs.noisy_channel.vocabulary import Vocabulary

CLOSE = 0.7  # the least cosine of two words that WordNet does not list as synonyms
RELATED = 0.6  # the least cosine of an everyday word and a listed synonym
COMMONER = 4.0  # the least log-ratio of a word's use to that of its misspelling
EVERYDAY = -10.0  # the log-share of the commonest 2,000 words or so
WELL_KNOWN = -12.5  # the log-share of a name whose spelling can be trusted
SHORTEST_FOREIGN = 5  # a shorter typo is often a word of some language by chance

NOUN = BITS["NN"] | BITS["NNS"] | BITS["NNP"]
_BASE_FORMS = BITS["NN"] | BITS["VB"] | BITS["JJ"] | BITS["RB"]
_DEGREE = BITS["JJR"] | BITS["JJS"]


def is_synonym(word: str, origin: str, cosine: float, is_listed: bool, vocabulary: Vocabulary) -> bool:
    """`is_listed` says whether WordNet gives the two a sense in common."""
    wordnet = vocabulary.wordnet
    language = vocabulary.language
    if language.is_stop_word(word) or wordnet.may_be_name(word) or not wordnet.is_common(origin):
        return False
    if vocabulary.usage.log_share(word) > EVERYDAY and cosine < RELATED:  # it shares a remote sense with many words
        return False
    tags = wordnet.tags(word)
    origin_tags = wordnet.tags(origin)
    # Near a noun lie other things of its kind, as "tomato" lies near "spinach".
    is_close = cosine >= CLOSE and bool(tags & origin_tags) and not tags & NOUN
    if not (is_listed or is_close):
        return False
    return _same_form(tags, origin_tags) and polarity(word, language) == polarity(origin, language)


def is_misspelling(word: str, origin: str, vocabulary: Vocabulary) -> bool:
    """For an `origin` that is one slip from `word`."""
    usage = vocabulary.usage
    language = vocabulary.language
    if _is_word(word, vocabulary) or (len(word) >= SHORTEST_FOREIGN and is_foreign(word, language)):
        return False
    if polarity(word, language) not in ("", polarity(origin, language)):
        return False
    may_be_another_spelling = word in usage or usage.log_share(origin) < WELL_KNOWN
    if vocabulary.wordnet.may_be_name(origin) and may_be_another_spelling:  # names have many spellings
        return False
    return usage.log_share(origin) - usage.log_share(word) >= COMMONER


def is_split(first: str, second: str, vocabulary: Vocabulary) -> bool:
    """For two words that spell a third. "In formal" and "now here" are not "informal" and "nowhere"."""
    if not (_is_word(first, vocabulary) and _is_word(second, vocabulary)):
        return True
    joined = first + second
    return not polarity(joined, vocabulary.language) and not vocabulary.language.is_number(joined)


def _same_form(tags: int, origin_tags: int) -> bool:
    """An attack may put a base form for any other, but "hardest" is no form of a plain "hard"."""
    if tags & _DEGREE != origin_tags & _DEGREE:
        return False
    return bool(tags & (_BASE_FORMS | origin_tags))


def _is_word(word: str, vocabulary: Vocabulary) -> bool:
    return word in vocabulary.wordnet or bool(vocabulary.wordnet.synsets(word))
