"""Read WordNet's database files, for building a lexicon and the table that ships."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from unswap.errors import InputError
from unswap.language.english.wordnet import BITS
from unswap.language.english.words import STOP_WORDS
from unswap.core.text import WORD

_FILES = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
_SENSE_KEY_PARTS = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}
_BASE_TAGS = {"n": "NN", "v": "VB", "a": "JJ", "r": "RB"}
_UNIVERSAL = {"n": "NOUN", "v": "VERB", "a": "ADJ"}


@dataclass(frozen=True)
class Synset:
    part: str
    lemmas: list[str]  # the one-word ones
    satellite: bool
    links: list[tuple[str, str]]  # pointer symbol, and the part and offset of its target


class Database:
    def __init__(self, folder: Path) -> None:
        if not (folder / "data.noun").exists():
            raise InputError(f"WordNet is not in {folder}. Install it (Debian: wordnet-base), or give --wordnet.")
        self.folder = folder
        self.synsets: list[Synset] = []
        self.index: dict[str, int] = {}
        for part, name in _FILES.items():
            for fields in self._lines(f"data.{name}"):
                end = 4 + 2 * int(fields[3], 16)
                lemmas = [re.sub(r"\(\w+\)$", "", lemma) for lemma in fields[4:end:2]]
                starts = range(end + 1, end + 1 + 4 * int(fields[end]), 4)
                links = [(fields[at], fields[at + 2].replace("s", "a") + fields[at + 1]) for at in starts]
                self.index[part + fields[0]] = len(self.synsets)
                single = [lemma for lemma in lemmas if "_" not in lemma and WORD.fullmatch(lemma)]
                self.synsets.append(Synset(part, single, fields[2] == "s", links))

    def linked(self, *symbols: str) -> Iterator[tuple[int, int]]:
        for number, synset in enumerate(self.synsets):
            yield from ((number, self.index[target]) for symbol, target in synset.links if symbol in symbols)

    @cached_property
    def poles(self) -> list[int]:
        """For each synset, the one whose antonyms it shares: an adjective's head, and otherwise itself."""
        heads = {number: head for number, head in self.linked("&") if self.synsets[number].satellite}
        return [heads.get(number, number) for number in range(len(self.synsets))]

    @cached_property
    def senses(self) -> dict[str, list[tuple[str, int, float]]]:
        """For each inflected form: its tag, synset and estimated frequency in each sense."""
        try:
            from lemminflect import getAllInflections
        except ImportError:
            raise InputError("Building a lexicon needs unswap's 'lexicon' extra.") from None
        counts = {}
        for key, number, count in self._lines("cntlist.rev"):
            lemma, _, kind = key.partition("%")
            counts[lemma, _SENSE_KEY_PARTS[kind[0]], int(number)] = int(count)
        senses = defaultdict(list)
        for part, name in _FILES.items():
            for lemma, _, count, *rest in self._lines(f"index.{name}"):
                if "_" in lemma or not WORD.fullmatch(lemma):
                    continue
                inflected = getAllInflections(lemma, _UNIVERSAL[part]) if part in _UNIVERSAL else {}
                if "VBD" in inflected:
                    inflected.setdefault("VBN", inflected["VBD"])
                forms = [(lemma, _BASE_TAGS[part])]
                forms += [(f, tag) for tag, all_ in inflected.items() if tag in BITS for f in all_ if f != lemma]
                for rank, offset in enumerate(rest[-int(count) :], 1):
                    synset = self.index[part + offset]
                    frequency = counts.get((lemma, part, rank), 0) + 1 / rank  # senses are listed commonest first
                    is_name = part == "n" and lemma not in self.synsets[synset].lemmas
                    for form, tag in [(lemma, "NNP")] if is_name else forms:
                        senses[form].append((tag, synset, frequency))
        return dict(senses)

    def table(self) -> dict[str, Any]:
        """What `wordnet.WordNet` reads."""
        tags = dict.fromkeys(sorted(STOP_WORDS), BITS["FUNCTION"])
        for form, senses in self.senses.items():
            totals: dict[str, float] = defaultdict(float)
            for tag, _, frequency in senses:
                if not (form in STOP_WORDS and tag.startswith("N")):  # "in" is rarely an inch
                    totals[tag] += frequency
            if totals:
                tags[form] = sum(BITS[tag] for tag, total in totals.items() if total >= 0.2 * max(totals.values()))
        exceptions = {part: {form: bases for form, *bases in self._lines(f"{n}.exc")} for part, n in _FILES.items()}
        return {
            "parts": "".join(synset.part for synset in self.synsets),
            "lemmas": [" ".join(synset.lemmas) for synset in self.synsets],
            "exceptions": exceptions,
            "poles": self.poles,
            "opposed": sorted({(self.poles[a], self.poles[b]) for a, b in self.linked("!")}),
            "tags": tags,
        }

    def _lines(self, name: str) -> Iterator[list[str]]:
        with (self.folder / name).open(encoding="utf-8") as lines:
            yield from (line.split() for line in lines if not line.startswith(" "))  # the licence is indented
