"""The rules of the `natural` threat, which exist because a win that changes the true label is no win."""

from itertools import groupby

import regex
from rapidfuzz.distance import OSA

from unswap.lexicon.lexicon import Lexicon
from unswap.lexicon.read import is_built_in
from unswap.lexicon.wordnet import BITS, wordnet
from unswap.lexicon.words import STOP_WORDS, in_addresses, is_negation, is_number, plain
from unswap.text import Text, match_case

MIN_COSINE = 0.8
MIN_TYPO_LENGTH = 4  # one slip makes a shorter word unreadable

_NEW_SENTENCE = regex.compile(r"[.!?:|\n\"\u201c]|--|\s-\s")


def fixed_positions(text: Text) -> set[int]:
    """Negations, numbers, and the words of URLs and addresses."""
    in_address = in_addresses(text.source)
    fixed = set()
    for position, (start, _) in enumerate(text.spans):
        word = text.original(position)
        if is_negation(word) or is_number(word) or in_address[start]:
            fixed.add(position)
    return fixed


def name_positions(text: Text, lexicon: Lexicon) -> set[int]:
    """Words that look like names. They have no synonyms, but a misspelt name is still that name."""
    words = [text.original(position) for position in range(len(text))]
    names = _capitalised_names(text, words)
    for position, word in enumerate(words):
        # The built-in lexicon's other words are names. A user's may be anything: jargon, or another language.
        is_listed = word in wordnet() or (is_built_in(lexicon) and word in lexicon)
        is_unknown_capital = word.istitle() and word not in lexicon
        if wordnet().tags(word) & BITS["NNP"] and (is_listed or is_unknown_capital):
            names.add(position)
    return names


def is_misspelling(old: str, new: str) -> bool:
    """Whether `new` is one evident slip away from `old`."""
    is_legible = len(old) >= MIN_TYPO_LENGTH and not any(map(is_negation, new.split()))
    return is_legible and _is_slip(old, new)


def keeps_meaning(old: str, new: str, lexicon: Lexicon) -> bool:
    """Whether `new` is an evident misspelling of `old`, or a close synonym in the same form."""
    if _is_slip(old, new):
        return is_misspelling(old, new)
    if any(map(is_negation, new.split())):
        return False
    english = wordnet()
    return (
        new == match_case(new, old)
        and not is_number(new)
        and plain(new) not in STOP_WORDS
        and bool(english.tags(old) & english.tags(new))
        and lexicon.cosines(old, [new])[0] >= MIN_COSINE
        and not english.are_antonyms(old, new)
        and _turned(old) == _turned(new)
    )


def _is_slip(old: str, new: str) -> bool:
    return new not in wordnet() and OSA.distance(plain(old), plain(new)) == 1


def _turned(word: str) -> bool:
    """WordNet has "misuse" as a kind of "use", so the two are neighbours, and no reader takes one for the other."""
    return any(
        plain(word).startswith(p) and plain(word)[len(p) :] in wordnet() for p in ("mis", "mal", "over", "under")
    )


def _capitalised_names(text: Text, words: list[str]) -> set[int]:
    """Capitals inside a sentence mark a name, unless so many follow each other that it is a headline."""
    content = [position for position, word in enumerate(words) if plain(word) not in STOP_WORDS]
    names = set()
    for capitalised, group in groupby(content, lambda position: words[position][0].isupper()):
        run = list(group)
        for position in run if capitalised and len(run) < 4 else ():
            gap = text.source[text.spans[position - 1][1] : text.spans[position][0]]
            if position and not words[position].isupper() and not _NEW_SENTENCE.search(gap):
                names.add(position)
    return names
