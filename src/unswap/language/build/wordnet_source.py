"""Read WordNet's database files, for building a lexicon."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from unswap.core.text import WORD
from unswap.errors import InputError
from unswap.language.english.wordnet import BITS

# WordNet's symbols for two of the links between synsets.
ANTONYM = "!"
SIMILAR = "&"

PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_SENSE_KEY_PARTS = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
_BASE_TAGS = {"n": "NN", "v": "VB", "a": "JJ", "r": "RB"}
_UNIVERSAL = {"n": "NOUN", "v": "VERB", "a": "ADJ"}


@dataclass(frozen=True)
class Synset:
    part: str
    lemmas: list[str]  # the one-word ones
    satellite: bool
    links: list[tuple[str, str]]  # pointer symbol, and the part and offset of its target


class Sense(NamedTuple):
    tag: str
    synset: int
    frequency: float  # an estimate


class Database:
    def __init__(self, folder: Path) -> None:
        if not (folder / "data.noun").exists():
            raise InputError(f"WordNet is not in {folder}. Install it (Debian: wordnet-base), or give --wordnet.")
        self.folder = folder
        self.synsets: list[Synset] = []
        self.index: dict[str, int] = {}  # a synset's number, by its part and offset
        for part, name in PARTS.items():
            for fields in self.lines(f"data.{name}"):
                self.index[part + fields[0]] = len(self.synsets)
                self.synsets.append(_parse_synset(part, fields))

    def lines(self, name: str) -> Iterator[list[str]]:
        """The fields of each line of one of WordNet's files."""
        with (self.folder / name).open(encoding="utf-8") as lines:
            yield from (line.split() for line in lines if not line.startswith(" "))  # the licence is indented

    def linked(self, symbol: str) -> Iterator[tuple[int, int]]:
        for number, synset in enumerate(self.synsets):
            yield from ((number, self.index[target]) for own, target in synset.links if own == symbol)

    @cached_property
    def poles(self) -> list[int]:
        """For each synset, the one whose antonyms it shares: an adjective's head, and otherwise itself."""
        heads = {number: head for number, head in self.linked(SIMILAR) if self.synsets[number].satellite}
        return [heads.get(number, number) for number in range(len(self.synsets))]

    @cached_property
    def senses(self) -> dict[str, list[Sense]]:
        """Those of each inflected form."""
        counts = self._sense_counts()
        senses = defaultdict(list)
        for part, name in PARTS.items():
            for lemma, _, count, *rest in self.lines(f"index.{name}"):
                if not _is_one_word(lemma):
                    continue
                forms = _inflections(lemma, part)
                for rank, offset in enumerate(rest[-int(count) :], 1):
                    synset = self.index[part + offset]
                    frequency = counts.get((lemma, part, rank), 0) + 1 / rank  # senses are listed commonest first
                    is_name = part == "n" and lemma not in self.synsets[synset].lemmas  # it is capitalised there
                    for form, tag in [(lemma, "NNP")] if is_name else forms:
                        senses[form].append(Sense(tag, synset, frequency))
        return dict(senses)

    def _sense_counts(self) -> dict[tuple[str, str, int], int]:
        """How often WordNet's tagged texts use each lemma, part of speech and rank of sense."""
        counts = {}
        for key, rank, count in self.lines("cntlist.rev"):
            lemma, _, kind = key.partition("%")
            counts[lemma, _SENSE_KEY_PARTS[kind[0]], int(rank)] = int(count)
        return counts


def _parse_synset(part: str, fields: list[str]) -> Synset:
    """A line has four fields, then two for each lemma, then a count, then four for each link."""
    _, _, kind, lemma_count, *rest = fields
    lemmas_end = 2 * int(lemma_count, 16)
    lemmas = [re.sub(r"\(\w+\)$", "", lemma) for lemma in rest[:lemmas_end:2]]
    link_count, *link_fields = rest[lemmas_end:]
    links = []
    for start in range(0, 4 * int(link_count), 4):
        symbol, offset, target_part = link_fields[start : start + 3]
        links.append((symbol, target_part.replace("s", "a") + offset))  # a satellite is filed with the adjectives
    return Synset(part, list(filter(_is_one_word, lemmas)), satellite=kind == "s", links=links)


def _is_one_word(lemma: str) -> bool:
    return "_" not in lemma and bool(WORD.fullmatch(lemma))


def _inflections(lemma: str, part: str) -> list[tuple[str, str]]:
    """Each form of `lemma` with its tag, the lemma itself first."""
    try:
        from lemminflect import getAllInflections
    except ImportError:
        raise InputError("Building a lexicon needs unswap's 'lexicon' extra.") from None
    by_tag = getAllInflections(lemma, _UNIVERSAL[part]) if part in _UNIVERSAL else {}
    if "VBD" in by_tag:
        by_tag.setdefault("VBN", by_tag["VBD"])
    forms = [(lemma, _BASE_TAGS[part])]
    for tag, spellings in by_tag.items():
        if tag in BITS:
            forms += [(form, tag) for form in spellings if form != lemma]
    return forms
