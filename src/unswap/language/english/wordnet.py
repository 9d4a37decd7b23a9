"""WordNet's synonyms and antonyms, and each word's usual parts of speech, from the table that ships with unswap."""

import json
import lzma
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from unswap.core.text import plain

TABLE = Path(__file__).with_name("data") / "wordnet.json.xz"

# Penn Treebank tags, as bits. FUNCTION stands for every closed class.
TAGS = ("NN", "NNS", "NNP", "VB", "VBD", "VBG", "VBN", "VBZ", "JJ", "JJR", "JJS", "RB", "FUNCTION")
BITS = {tag: 1 << index for index, tag in enumerate(TAGS)}
_CLASSES = [sum(BITS[tag] for tag in TAGS if tag[0] in initials) for initials in ("NV", "J", "R", "F")]

# For each part of speech, the endings that WordNet's own look-up detaches, and what it puts in their place.
_ENDINGS = {
    "n": [
        ("s", ""),
        ("ses", "s"),
        ("ves", "f"),
        ("xes", "x"),
        ("zes", "z"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("men", "man"),
        ("ies", "y"),
    ],
    "v": [("s", ""), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""), ("ing", "e"), ("ing", "")],
    "a": [("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    "r": [],
}


class WordNet:
    """A synset is one sense, with the lemmas that can have it. Its pole is the synset whose antonyms it shares."""

    def __init__(self, table: dict[str, Any]) -> None:
        self._lemmas: list[str] = table["lemmas"]
        self._exceptions: dict[str, dict[str, list[str]]] = table["exceptions"]
        self._poles: list[int] = table["poles"]
        self._opposed: dict[int, list[int]] = defaultdict(list)
        for pole, opposite in table["opposed"]:
            self._opposed[pole].append(opposite)
        self._tags: dict[str, int] = table["tags"]
        self._senses: dict[str, list[int]] = defaultdict(list)
        for synset, (part, lemmas) in enumerate(zip(table["parts"], self._lemmas)):
            for lemma in lemmas.lower().split():
                self._senses[part + lemma].append(synset)
        self.synsets = lru_cache(1 << 17)(self._find_synsets)
        self._opposites = lru_cache(256)(self._find_opposites)

    def __contains__(self, word: str) -> bool:
        return plain(word) in self._tags

    def synonyms(self, word: str) -> list[str]:
        """Every one-word lemma of every sense of `word` and of its base forms."""
        return sorted({lemma for synset in self.synsets(plain(word)) for lemma in self._lemmas[synset].split()})

    def are_antonyms(self, word: str, other: str) -> bool:
        """In any sense, directly or through the adjectives that they are similar to."""
        other_poles = [self._poles[synset] for synset in self.synsets(plain(other))]
        return not self._opposites(plain(word)).isdisjoint(other_poles)

    def tags(self, word: str) -> int:
        """The bits of the tags that `word` commonly has. An unknown word is taken for a name."""
        return self._tags.get(plain(word), BITS["NNP"])

    def same_class(self, word: str, other: str) -> bool:
        """Whether both can be one part of speech. Nouns and verbs count as one, as in TextAttack."""
        tags = self.tags(word)
        other_tags = self.tags(other)
        return any(tags & bits and other_tags & bits for bits in _CLASSES)

    def same_form(self, word: str, other: str) -> bool:
        return bool(self.tags(word) & self.tags(other))

    def may_be_name(self, word: str) -> bool:
        return bool(self.tags(word) & BITS["NNP"])

    def is_common(self, word: str) -> bool:
        return self.tags(word) != BITS["NNP"]

    def _find_opposites(self, word: str) -> set[int]:
        return {pole for synset in self.synsets(word) for pole in self._opposed.get(self._poles[synset], ())}

    def _find_synsets(self, word: str) -> list[int]:
        found: list[int] = []
        for part in _ENDINGS:
            for form in word, *self._base_forms(word, part):
                found += self._senses.get(part + form, ())
        return found

    def _base_forms(self, word: str, part: str) -> list[str]:
        irregular = self._exceptions[part].get(word)
        return irregular or [word.removesuffix(old) + new for old, new in _ENDINGS[part] if word.endswith(old)]


@cache
def wordnet() -> WordNet:
    return WordNet(json.loads(lzma.decompress(TABLE.read_bytes())))
