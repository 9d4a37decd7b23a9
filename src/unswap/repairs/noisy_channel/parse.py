"""Read a text for a repair: lift its disguises, set aside what must not change, and list the other words' origins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import regex

from unswap.core.text import Text, check_text
from unswap.errors import InputError
from unswap.language.disguises import TOKEN, only_hides
from unswap.language.english.negating import in_broken_contractions, negates
from unswap.language.english.words import ADDRESS, in_addresses, is_number, plain
from unswap.language.usage import Usage, foreign, is_foreign
from unswap.repairs.noisy_channel.candidate_index import Origins, Sources
from unswap.repairs.noisy_channel.names import name_penalties
from unswap.repairs.noisy_channel.undisguise import lifted

# Wider than the attacks' rule, since here it is the miss that harms: any country's domain, and any with a path.
_ADDRESS = regex.compile(rf"{ADDRESS.pattern}|\w\.[a-z][a-z]\b|\w\.[a-z]{{2,20}}/", regex.IGNORECASE)
_PART = regex.compile(r"[^\u02d7-]+")
_LATIN = regex.compile(r"\p{Latin}")
LONGEST = 30  # letters in a word that may change
_SPLIT_ODDS = -3.0  # the log-odds above which two words are judged as one


@dataclass(frozen=True)
class Reading:
    text: Text  # its swaps are the disguises that were lifted
    origins: dict[int, Origins]  # by position, for the words that may change
    penalties: dict[int, np.ndarray]  # the log-odds taken from each origin for an edit; infinity forbids it


def read(texts: Sequence[str], sources: Sources) -> list[Reading]:
    if isinstance(texts, str):
        raise InputError("Give a repair a list of texts, not one string.")
    parsed = [_parse(text, sources) for text in texts]
    pairs = [_possible_splits(text, words, sources) for text, words in parsed]
    origins = sources.of(word for words in [*(words for _, words in parsed), *pairs] for word in words.values())
    joined = [_joined(text, words, own, origins) for (text, words), own in zip(parsed, pairs)]
    return [Reading(text, found, _penalties(text, found, sources.usage)) for text, found in joined]


def _penalties(text: Text, origins: dict[int, Origins], usage: Usage) -> dict[int, np.ndarray]:
    return {
        position: np.where(own.allowed, name_penalties(text, position, own.kinds, usage), np.inf)
        for position, own in origins.items()
    }


def _parse(source: str, sources: Sources) -> tuple[Text, dict[int, str]]:
    """The text, and the plain form of each word that may change."""
    check_text(source)
    address, spans = in_addresses(source, _ADDRESS), list[tuple[int, int]]()
    for token in TOKEN.finditer(source):
        if token[0] in sources.vectors or is_number(token[0]):
            spans.append(token.span())
        else:
            spans += (part.span() for part in _PART.finditer(source, *token.span()))
    written = [source[start:end] for start, end in spans]
    seen = lifted(written, sources.usage)
    abroad = foreign(seen)  # after lifting, so that disguises do not pass for another language
    contractions = in_broken_contractions(source)
    swaps, words = [], {}
    for position, ((start, _), old, new) in enumerate(zip(spans, written, seen)):
        if address[start] or any(map(str.isdigit, old)) or (abroad[position] and not only_hides(old)):
            continue
        if new != old:
            swaps.append((position, new))
        is_escape = source.endswith("\\", 0, start) and old[0] in "nrt"  # a line break that was saved as two characters
        fixed = abroad[position] or start in contractions or is_escape
        if not fixed and _may_change(new, sources.usage):
            words[position] = plain(new)
    return Text(source, tuple(spans)).with_swaps(swaps), words


def _may_change(word: str, usage: Usage) -> bool:
    if negates(word) or is_number(word) or len(word) > LONGEST:
        return False
    if plain(word).isascii():
        return True
    # A letter of another script on the edge of a word is a symbol, an emoji or a word of its own.
    is_latin = bool(_LATIN.match(word[0]) and _LATIN.match(word[-1]))
    return is_latin and word.islower() and word not in usage and not is_foreign(word)


def _possible_splits(text: Text, words: dict[int, str], sources: Sources) -> dict[int, str]:
    return {
        position: f"{word} {words[position + 1]}"
        for position, word in words.items()
        if position + 1 in words and sources.could_be_split(word, words[position + 1])
        if text.source[text.spans[position][1] : text.spans[position + 1][0]] == " "
        if not text.word(position + 1).istitle()  # a capital starts a word
    }


def _joined(
    text: Text, words: dict[int, str], pairs: dict[int, str], origins: dict[str, Origins]
) -> tuple[Text, dict[int, Origins]]:
    """Make one word of each pair that looks split. Of two that overlap, the likelier wins."""
    starts: set[int] = set()
    for position in sorted(pairs, key=lambda position: -origins[pairs[position]].total):
        apart = max(origins[words[position]].total, origins[words[position + 1]].total)
        if origins[pairs[position]].total > max(_SPLIT_ODDS, apart) and not {position - 1, position + 1} & starts:
            starts.add(position)
    spans, swaps, found = list[tuple[int, int]](), [], {}
    for position, (start, end) in enumerate(text.spans):
        if position - 1 in starts:
            continue
        word = pairs[position] if position in starts else words.get(position)
        if word and origins[word].words:
            found[len(spans)] = origins[word]
        own = range(position, position + 1 + (position in starts))
        if any(at in text.changed for at in own):
            swaps.append((len(spans), " ".join(text.word(at) for at in own)))
        spans.append((start, text.spans[position + 1][1] if position in starts else end))
    return Text(text.source, tuple(spans)).with_swaps(swaps), found
