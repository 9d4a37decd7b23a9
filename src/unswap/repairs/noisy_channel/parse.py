"""Parse a text for a repair: remove disguises, set aside what must not change, and list the other words' origins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from unswap.core.text import Text, check_text, plain
from unswap.errors import InputError
from unswap.language.addresses import ADDRESS, in_addresses
from unswap.language.disguises import DISGUISED_WORD, only_hides
from unswap.language.english.negating import in_broken_contractions, negates
from unswap.language.foreign import in_foreign_passages, is_foreign
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex, Origins
from unswap.repairs.noisy_channel.names import name_penalties
from unswap.repairs.noisy_channel.undisguise import without_disguises
from unswap.repairs.noisy_channel.vocabulary import Vocabulary

LONGEST = 30  # letters in a word that may change
SPLIT_ODDS = -3.0  # the log-odds above which two words are judged as one

# Wider than the attacks' rule, since here it is the miss that harms: any country's domain, and any with a path.
_ADDRESS = regex.compile(rf"{ADDRESS.pattern}|\w\.[a-z][a-z]\b|\w\.[a-z]{{2,20}}/", regex.IGNORECASE)
_BETWEEN_HYPHENS = regex.compile(r"[^\u02d7-]+")
_LATIN = regex.compile(r"\p{Latin}")

Span = tuple[int, int]
WordsAt = dict[int, str]  # plain forms, by position


@dataclass(frozen=True)
class ParsedText:
    text: Text  # its swaps remove the disguises
    origins: dict[int, Origins]  # by position, for the words that are judged
    penalties: dict[int, np.ndarray]  # the log-odds taken from each origin for an edit; infinity forbids it

    @property
    def undisguised(self) -> dict[int, str]:
        """By position, each word that was hidden by a disguise."""
        return self.text.changed

    def suspects(self, least_odds: float) -> list[int]:
        """The positions of the words whose log-odds of an attack, without context, are above `least_odds`."""
        return [position for position, origins in self.origins.items() if origins.total > least_odds]

    def replaceable(self, least_odds: float) -> list[int]:
        """Those of `suspects` that have an origin that may replace them."""
        return [position for position in self.suspects(least_odds) if np.isfinite(self.penalties[position]).any()]


def parse(sources: Sequence[str], index: CandidateIndex) -> list[ParsedText]:
    if isinstance(sources, str):
        raise InputError("Give a repair a list of texts, not one string.")
    found = []
    wanted: list[str] = []
    for source in sources:
        text, words = _split_into_words(source, index)
        pairs = _possible_splits(text, words, index)
        found.append((text, words, pairs))
        wanted += [*words.values(), *pairs.values()]
    known = index.origins(wanted)  # for all texts at once, which costs far less

    parsed = []
    for text, words, pairs in found:
        joined, origins = _join_splits(text, words, pairs, known)
        parsed.append(ParsedText(joined, origins, _penalties(joined, origins, index.vocabulary)))
    return parsed


def _split_into_words(source: str, index: CandidateIndex) -> tuple[Text, WordsAt]:
    """The text without its disguises, and the words that may change."""
    check_text(source)
    vocabulary = index.vocabulary
    spans = _word_spans(source, index)
    written = [source[start:end] for start, end in spans]
    clear = without_disguises(written, vocabulary)
    # Judged without the disguises, which would pass for another language.
    in_foreign_passage = in_foreign_passages(clear, vocabulary.language)
    in_address = in_addresses(source, _ADDRESS)
    in_contraction = in_broken_contractions(source)

    swaps = []
    words = {}
    for position, (start, _) in enumerate(spans):
        old = written[position]
        new = clear[position]
        if in_address[start] or any(map(str.isdigit, old)):
            continue
        if in_foreign_passage[position] and not only_hides(old):
            continue
        if new != old:
            swaps.append((position, new))
        if in_foreign_passage[position] or start in in_contraction or _is_escape(source, start):
            continue
        if _may_change(new, vocabulary):
            words[position] = plain(new)
    return Text(source, tuple(spans)).with_swaps(swaps), words


def _word_spans(source: str, index: CandidateIndex) -> list[Span]:
    """A compound that the lexicon lacks is judged part by part, since a typo is in one part."""
    spans = []
    for match in DISGUISED_WORD.finditer(source):
        if match[0] in index.vectors or index.vocabulary.language.is_number(match[0]):
            spans.append(match.span())
        else:
            spans += [part.span() for part in _BETWEEN_HYPHENS.finditer(source, *match.span())]
    return spans


def _is_escape(source: str, start: int) -> bool:
    """Whether the word at `start` opens with a line break or a tab that was saved as two characters."""
    return source.endswith("\\", 0, start) and source[start] in "nrt"


def _may_change(word: str, vocabulary: Vocabulary) -> bool:
    language = vocabulary.language
    if negates(word, language) or language.is_number(word) or len(word) > LONGEST:
        return False
    if plain(word).isascii():
        return True
    # A letter of another script on the edge of a word is a symbol, an emoji or a word of its own.
    if not (_LATIN.match(word[0]) and _LATIN.match(word[-1])):
        return False
    return word.islower() and word not in vocabulary.usage and not is_foreign(word, language)


def _possible_splits(text: Text, words: WordsAt, index: CandidateIndex) -> WordsAt:
    """Each pair of words that may be one, with a space between, at the first one's position."""
    pairs = {}
    for position, word in words.items():
        following = words.get(position + 1)
        if following is None or not index.could_be_split(word, following):
            continue
        gap = text.source[text.spans[position][1] : text.spans[position + 1][0]]
        if gap == " " and not text.word(position + 1).istitle():  # a capital starts a word
            pairs[position] = f"{word} {following}"
    return pairs


def _likely_splits(words: WordsAt, pairs: WordsAt, known: Mapping[str, Origins]) -> set[int]:
    """The positions of the pairs to judge as one word. Of two that overlap, the likelier wins."""
    chosen: set[int] = set()
    for position in sorted(pairs, key=lambda position: -known[pairs[position]].total):
        together = known[pairs[position]].total
        apart = max(known[words[position]].total, known[words[position + 1]].total)
        overlaps = position - 1 in chosen or position + 1 in chosen
        if together > max(SPLIT_ODDS, apart) and not overlaps:
            chosen.add(position)
    return chosen


def _join_splits(
    text: Text, words: WordsAt, pairs: WordsAt, known: Mapping[str, Origins]
) -> tuple[Text, dict[int, Origins]]:
    """The text with one position for each pair that looks split, and the origins by those new positions."""
    splits = _likely_splits(words, pairs, known)
    spans: list[Span] = []
    swaps = []
    origins = {}
    for position in range(len(text)):
        if position - 1 in splits:
            continue
        is_split = position in splits
        parts = [position, position + 1] if is_split else [position]
        word = pairs[position] if is_split else words.get(position)
        new_position = len(spans)
        spans.append((text.spans[parts[0]][0], text.spans[parts[-1]][1]))
        if word and known[word].words:
            origins[new_position] = known[word]
        if not text.changed.keys().isdisjoint(parts):
            swaps.append((new_position, " ".join(map(text.word, parts))))
    return Text(text.source, tuple(spans)).with_swaps(swaps), origins


def _penalties(text: Text, origins: Mapping[int, Origins], vocabulary: Vocabulary) -> dict[int, np.ndarray]:
    return {
        position: np.where(own.allowed, name_penalties(text, position, own.kinds, vocabulary), np.inf)
        for position, own in origins.items()
    }
