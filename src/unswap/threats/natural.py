"""The constraint of the `natural` threat, which exists because a win that changes the true label is no win."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import regex

from unswap.core.text import Edit, Text, match_case, plain
from unswap.language.addresses import in_addresses
from unswap.language.language import Language
from unswap.language.lexicon import Lexicon
from unswap.language.load import is_built_in
from unswap.threats.constraint import Constraint, EditTest
from unswap.threats.legible import is_misspelling

CLOSE_COSINE = 0.8
UNKNOWN_COSINE = 0.5  # for a pair that only the thesaurus has
HEADLINE = 4  # capitalised words in a row that are no longer taken for a name

_NEW_SENTENCE = regex.compile(r"[.!?:|\n\"\u201c]|--|\s-\s")


@dataclass(frozen=True)
class Natural(Constraint):
    """Only evident misspellings and close synonyms. A name has no synonym, but misspelt it is still that name."""

    def frozen_words(self, text: Text, language: Language) -> Collection[int]:
        """Negations, numbers, and the words of URLs and addresses."""
        in_address = in_addresses(text.source)
        return [
            position
            for position, (word, (start, _)) in enumerate(zip(text.words, text.spans))
            if language.is_negation(word) or language.is_number(word) or in_address[start]
        ]

    def edit_test(self, text: Text, language: Language, lexicon: Lexicon) -> EditTest:
        name_starts = {text.spans[position][0] for position in name_positions(text, language, lexicon)}

        def keeps_meaning(edit: Edit) -> bool:
            if text.position_of(edit) is None:  # it stands only if some constraint admits it
                return True
            if any(map(language.is_negation, edit.new.split())):
                return False
            if is_misspelling(edit.old, edit.new, language):
                return True
            return edit.start not in name_starts and _is_close_synonym(edit, language, lexicon)

        return keeps_meaning

    def admits_span(self, text: Text, edit: Edit, language: Language) -> bool:
        """A missing space between two words, unless they then make another."""
        words = [text.words[position] for position in text.positions_touching(edit)]
        return (edit.old, edit.new) == (" ", "") and len(words) == 2 and "".join(words) not in language.thesaurus


@dataclass(frozen=True, kw_only=True)
class FitsContext(Constraint):
    """A synonym must have the sense that the word has here. The less close it is, the likelier it must be there.

    It needs the masked language model, so `Rules` applies it, in batches.
    """

    threshold: float = 0.35
    nats_per_cosine: float = 30

    def holds(self, edit: Edit, log_probability: float, lexicon: Lexicon) -> bool:
        cosine = np.nan_to_num(lexicon.cosines(edit.old, [edit.new])[0], nan=UNKNOWN_COSINE)
        return bool(cosine + log_probability / self.nats_per_cosine >= self.threshold)


def name_positions(text: Text, language: Language, lexicon: Lexicon) -> set[int]:
    """Words that look like names."""
    names = _capitalised_names(text, language)
    for position, word in enumerate(text.words):
        # The built-in lexicon's other words are names. A user's may be anything: jargon, or another language.
        is_listed = word in language.thesaurus or (is_built_in(lexicon) and word in lexicon)
        is_unknown_capital = word.istitle() and word not in lexicon
        if language.thesaurus.may_be_name(word) and (is_listed or is_unknown_capital):
            names.add(position)
    return names


def _is_close_synonym(edit: Edit, language: Language, lexicon: Lexicon) -> bool:
    old = edit.old
    new = edit.new
    return (
        new == match_case(new, old)
        and not language.is_number(new)
        and not language.is_stop_word(new)
        and language.thesaurus.same_form(old, new)
        and (lexicon.cosines(old, [new])[0] >= CLOSE_COSINE or plain(new) in language.thesaurus.synonyms(old))
        and not language.thesaurus.are_antonyms(old, new)
        and _is_reversed(old, language) == _is_reversed(new, language)
    )


def _is_reversed(word: str, language: Language) -> bool:
    """WordNet has "misuse" as a kind of "use", so the two are neighbours, and no reader takes one for the other."""
    word = plain(word)
    stems = [word.removeprefix(prefix) for prefix in language.reversing_prefixes if word.startswith(prefix)]
    return any(stem in language.thesaurus for stem in stems)


def _capitalised_names(text: Text, language: Language) -> set[int]:
    """Capitals inside a sentence mark a name, unless so many follow each other that it is a headline."""
    words = text.words
    content = [position for position, word in enumerate(words) if not language.is_stop_word(word)]
    names = set()
    for is_capitalised, group in groupby(content, lambda position: words[position][0].isupper()):
        run = list(group)
        if is_capitalised and len(run) < HEADLINE:
            names |= {at for at in run if not words[at].isupper() and not _starts_sentence(text, at)}
    return names


def _starts_sentence(text: Text, position: int) -> bool:
    gap = text.source[text.spans[position - 1][1] : text.spans[position][0]]
    return position == 0 or bool(_NEW_SENTENCE.search(gap))
