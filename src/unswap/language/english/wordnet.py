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

# The endings that WordNet's own look-up detaches.
_ENDINGS = {
    "n": "s: ses:s ves:f xes:x zes:z ches:ch shes:sh men:man ies:y",
    "v": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "a": "er: est: er:e est:e",
    "r": "",
}


class WordNet:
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
        self.synsets, self._opposites = lru_cache(1 << 17)(self._synsets), lru_cache(256)(self._find_opposites)

    def __contains__(self, word: str) -> bool:
        return plain(word) in self._tags

    def synonyms(self, word: str) -> list[str]:
        """Every one-word lemma of every sense of `word` and of its base forms."""
        return sorted({lemma for synset in self.synsets(plain(word)) for lemma in self._lemmas[synset].split()})

    def are_antonyms(self, word: str, other: str) -> bool:
        """In any sense, directly or through the adjectives that they are similar to."""
        return not self._opposites(plain(word)).isdisjoint(map(self._poles.__getitem__, self.synsets(plain(other))))

    def tags(self, word: str) -> int:
        """The bits of the tags that `word` commonly has. An unknown word is taken for a name."""
        return self._tags.get(plain(word), BITS["NNP"])

    def same_class(self, word: str, other: str) -> bool:
        """Whether both can be one part of speech. Nouns and verbs count as one, as in TextAttack."""
        left, right = self.tags(word), self.tags(other)
        return any(left & bits and right & bits for bits in _CLASSES)

    def same_form(self, word: str, other: str) -> bool:
        return bool(self.tags(word) & self.tags(other))

    def may_be_name(self, word: str) -> bool:
        return bool(self.tags(word) & BITS["NNP"])

    def is_common(self, word: str) -> bool:
        return self.tags(word) != BITS["NNP"]

    def _find_opposites(self, word: str) -> set[int]:
        return {pole for synset in self.synsets(word) for pole in self._opposed.get(self._poles[synset], ())}

    def _synsets(self, word: str) -> list[int]:
        found = []
        for part, endings in _ENDINGS.items():
            rules = (rule.split(":") for rule in endings.split())
            bases = self._exceptions[part].get(word) or [word.removesuffix(a) + b for a, b in rules if word.endswith(a)]
            found += [synset for base in (word, *bases) for synset in self._senses.get(part + base, ())]
        return found


@cache
def wordnet() -> WordNet:
    return WordNet(json.loads(lzma.decompress(TABLE.read_bytes())))
