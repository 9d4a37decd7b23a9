"""Even out the case of a word that is written like tHiS."""

import re

from unswap.repairs.decoding import evidence
from unswap.repairs.decoding.decoded import Finding
from unswap.repairs.decoding.word_list import WordList

_SIGN_OF_IT = re.compile(r"[a-z][A-Z]")
_WORD = re.compile(r"(?<![^\s\"(])[A-Za-z]++(?=[.,;:!?\")]*+(?!\S))")
LEAST_RISES = 2  # from a small letter to a capital, in one word of the text. "iPhone" has one.


def in_jumbled_case(text: str, words: WordList) -> list[Finding]:
    if len(_SIGN_OF_IT.findall(text)) < LEAST_RISES:
        return []
    jumbled = [word for word in _WORD.finditer(text) if _SIGN_OF_IT.search(word[0]) and word[0].lower() in words.common]
    is_sure = (len(_SIGN_OF_IT.findall(word[0])) >= LEAST_RISES for word in jumbled if _is_no_name(word[0], words))
    if not any(is_sure):
        return []
    return [Finding(*word.span(), word[0].lower(), evidence.PLAYFUL) for word in jumbled]


def _is_no_name(word: str, words: WordList) -> bool:
    return words.language.thesaurus.is_common(word)
