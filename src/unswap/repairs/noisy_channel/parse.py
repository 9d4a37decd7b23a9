"""Parse a decoded text for a repair: set aside what must not change, and list the other words' origins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import regex

from unswap.core.text import WORD, Text, plain
from unswap.language.addresses import ADDRESS, in_addresses
from unswap.language.english.negating import in_broken_contractions, negates
from unswap.language.foreign import in_foreign_passages, is_foreign
from unswap.language.language import Language
from unswap.repairs.decoding.decoded import Decoded, Span
from unswap.repairs.noisy_channel.candidate_index import CandidateIndex, Origins
from unswap.repairs.noisy_channel.names import name_penalties
from unswap.repairs.noisy_channel.vocabulary import Vocabulary

LONGEST = 30  # letters in a word that may change
SPLIT_ODDS = -3.0  # the log-odds above which two words are judged as one

# Wider than the attacks' rule, since here it is the miss that harms: any country's domain, and any with a path.
_ADDRESS = regex.compile(rf"{ADDRESS.pattern}|\w\.[a-z][a-z]\b|\w\.[a-z]{{2,20}}/", regex.IGNORECASE)
_BETWEEN_HYPHENS = regex.compile(r"[^-]+")
_LATIN = regex.compile(r"\p{Latin}")

WordsAt = dict[int, str]  # plain forms, by position


@dataclass(frozen=True)
class ParsedText:
    decoded: Decoded
    text: Text  # its source is the decoded text
    origins: dict[int, Origins]  # by position, for the words that are judged
    penalties: dict[int, np.ndarray]  # the log-odds taken from each origin for an edit; infinity forbids it
    mended: list[float]  # for each typo that the decoder mended, the log-odds that it was tampered with

    def suspects(self, least_odds: float) -> list[int]:
        """The positions of the words whose log-odds of an attack, without context, are above `least_odds`."""
        return [position for position, origins in self.origins.items() if origins.total > least_odds]

    def questionable(self, language: Language, least_odds: float) -> list[int]:
        """`suspects`, and every other word but the stop words, as a swap to a common word shows only in context."""
        suspects = self.suspects(least_odds)
        return [at for at in self.origins if at in suspects or not language.is_stop_word(self.text.word(at))]

    def replaceable(self, least_odds: float) -> list[int]:
        """Those of `suspects` that have an origin that may replace them."""
        return [position for position in self.suspects(least_odds) if np.isfinite(self.penalties[position]).any()]


def parse(decoded_texts: Sequence[Decoded], index: CandidateIndex) -> list[ParsedText]:
    found = []
    wanted: list[str] = []
    for decoded in decoded_texts:
        text, words = _split_into_words(decoded, index)
        pairs = _possible_splits(text, words, index)
        found.append((text, words, pairs))
        wanted += [*words.values(), *pairs.values(), *_mended_typos(decoded)]
    known = index.origins(wanted)  # for all texts at once, which costs far less

    parsed = []
    for decoded, (text, words, pairs) in zip(decoded_texts, found):
        joined, origins = _join_splits(text, words, pairs, known)
        mended = [known[typo].total for typo in _mended_typos(decoded)]
        parsed.append(ParsedText(decoded, joined, origins, _penalties(joined, origins, index.vocabulary), mended))
    return parsed


def _mended_typos(decoded: Decoded) -> list[str]:
    """They are gone from the text, and still say how heavily it was tampered with."""
    written = [plain(edit.old) for edit in decoded.edits]
    return [word for word in written if word.isascii() and word.isalpha() and len(word) <= LONGEST]


def _split_into_words(decoded: Decoded, index: CandidateIndex) -> tuple[Text, WordsAt]:
    """The text, and the words that may change. A word that the decoder has respelt is explained already."""
    source = decoded.text
    text = Text(source, tuple(_word_spans(source, index)))
    in_foreign_passage = in_foreign_passages(text.words, index.vocabulary.language)
    in_address = in_addresses(source, _ADDRESS)
    in_contraction = in_broken_contractions(source)

    words = {}
    for position, (word, (start, _)) in enumerate(zip(text.words, text.spans)):
        if in_address[start] or in_foreign_passage[position] or start in in_contraction or _is_escape(source, start):
            continue
        if word not in decoded.respelt and _may_change(word, index.vocabulary):
            words[position] = plain(word)
    return text, words


def _word_spans(source: str, index: CandidateIndex) -> list[Span]:
    """A compound that the lexicon lacks is judged part by part, since a typo is in one part."""
    spans = []
    for match in WORD.finditer(source):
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
    return Text(text.source, tuple(spans)), origins


def _penalties(text: Text, origins: Mapping[int, Origins], vocabulary: Vocabulary) -> dict[int, np.ndarray]:
    return {
        position: np.where(own.allowed, name_penalties(text, position, own.kinds, vocabulary), np.inf)
        for position, own in origins.items()
    }
