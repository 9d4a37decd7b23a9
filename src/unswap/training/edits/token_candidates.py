"""The words in a row of token ids, and the tokens of what an attacker could write in their place."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from math import gcd
from random import Random
from typing import Any, NamedTuple

from unswap.core.text import match_case, plain
from unswap.language.candidates import Candidates
from unswap.models.passages import Span
from unswap.models.swap_gains import TokenLists
from unswap.training.edits.spellings import misspellings

SHORTEST_WORD = 2  # characters, of a word that may change
CACHED_WORDS = 2**18
RELATED_COSINE = 0.3  # lower than for a neighbour, as a proposal also fits its context


class TokenizedWord(NamedTuple):
    start: int
    stop: int
    text: str  # with the space before it, if its first token has one


class TokenCandidates:
    """`Candidates` for training, which has token ids where an attack has a string."""

    def __init__(self, tokenizer: Any, candidates: Candidates) -> None:
        self.tokenizer = tokenizer
        self.candidates = candidates
        self.language = candidates.language
        self._special = set(tokenizer.all_special_ids)
        self._spelling = cache(self._spell)
        self._tokens = lru_cache(CACHED_WORDS)(self._encode)
        self._is_word = cache(self._matches_word)
        self._may_change = lru_cache(CACHED_WORDS)(self._is_content_word)
        self._synonyms: dict[str, TokenLists] = {}

    def words(self, ids: Sequence[int]) -> list[TokenizedWord]:
        """Those that can change without changing the label: no stop word, negation or number.

        A word is a run of whole tokens. So a hyphen or apostrophe that is a token of its own ends one.
        """
        words: list[TokenizedWord] = []
        for position, token in enumerate(ids):
            piece = self._spelling(token)
            follows_word = bool(words) and words[-1].stop == position
            if follows_word and self._is_word(piece):
                begun = words.pop()
                words.append(TokenizedWord(begun.start, position + 1, begun.text + piece))
            elif self._is_word(piece.strip()) or piece == " ":  # a lone space opens the word that follows it
                words.append(TokenizedWord(position, position + 1, piece))
        return [word for word in words if self._may_change(word.text.strip())]

    def spelt(self, ids: Sequence[int], words: Sequence[TokenizedWord]) -> tuple[str, list[Span]]:
        """The row as text, and the characters of `words` in it."""
        pieces = [self._spelling(token) for token in ids]
        ends = list(accumulate(map(len, pieces)))
        spans = [(ends[word.stop - 1] - len(word.text.strip()), ends[word.stop - 1]) for word in words]
        return "".join(pieces), spans

    def synonyms(self, words: Sequence[str]) -> list[TokenLists]:
        """Each word's neighbours in the lexicon and its synonyms in the thesaurus."""
        new_words = [word for word in dict.fromkeys(words) if word not in self._synonyms]
        neighbors = self.candidates.neighbors_in_class([word.strip() for word in new_words])
        for word, near in zip(new_words, neighbors):
            self._synonyms[word] = self._as_replacements(word, near + self.candidates.synonyms(word.strip()))
        return [self._synonyms[word] for word in words]

    def related(self, word: str, others: Sequence[str]) -> TokenLists:
        """Those of `others` that the lexicon puts near the word. Fitting the context does not keep the label."""
        old = word.strip()
        cosines = self.candidates.lexicon.cosines(old, others)
        near = [match_case(other, old) for other, cosine in zip(others, cosines) if cosine >= RELATED_COSINE]
        return self._as_replacements(word, near)

    def misspellings(self, word: str, rng: Random) -> TokenLists:
        found = [_space_before(word) + new for new in misspellings(word.strip(), rng, self.language.alphabet)]
        return self._distinct(word, self.tokenizer(found, add_special_tokens=False)["input_ids"])

    def _matches_word(self, piece: str) -> bool:
        return self.language.word_pattern.fullmatch(piece) is not None

    def _is_content_word(self, word: str) -> bool:
        if len(word) < SHORTEST_WORD or self.language.is_stop_word(word):
            return False
        return not self.language.is_negation(word) and not self.language.is_number(word)

    def _keeps_meaning(self, old: str, new: str) -> bool:
        if plain(new) == plain(old) or self.language.is_negation(new):
            return False
        return not self.language.thesaurus.are_antonyms(old, new)

    def _as_replacements(self, word: str, others: Iterable[str]) -> TokenLists:
        old = word.strip()
        space = _space_before(word)
        kept = [space + new for new in others if self._keeps_meaning(old, new)]
        return self._distinct(word, map(self._tokens, kept))

    def _distinct(self, word: str, replacements: Iterable[list[int]]) -> TokenLists:
        """Of replacements with one mean embedding, such as one unknown token and three, only the first is kept.

        Their gains are equal, so rounding alone would pick between them.
        """
        by_mean: dict[tuple[int, ...], list[int]] = {}
        for tokens in replacements:
            if tokens:
                by_mean.setdefault(_proportions(tokens), tokens)
        by_mean.pop(_proportions(self._tokens(word)), None)
        return TokenLists.of(list(by_mean.values()))

    def _encode(self, word: str) -> list[int]:
        return self.tokenizer.encode(word, add_special_tokens=False)

    def _spell(self, token: int) -> str:
        """What a token adds to a text. Only after another does it show whether it starts a word."""
        if token in self._special:
            return ""
        before = self._tokens("a")
        return self.tokenizer.decode([*before, token]).removeprefix(self.tokenizer.decode(before))


def _proportions(tokens: list[int]) -> tuple[int, ...]:
    """Equal for lists that hold the same tokens in the same proportions."""
    if len(tokens) == 1:
        return tuple(tokens)
    ordered = sorted(tokens)
    counts = [ordered.count(token) for token in ordered]
    repeats = gcd(*counts) or 1
    return tuple(ordered[::repeats])


def _space_before(word: str) -> str:
    return " " if word.startswith(" ") else ""
