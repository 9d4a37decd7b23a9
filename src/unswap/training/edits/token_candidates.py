"""The words in a row of token ids, and the tokens of what an attacker could write in their place."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from math import gcd
from random import Random
from typing import Any, NamedTuple

from unswap.core.text import plain
from unswap.language.candidates import Candidates
from unswap.language.typos import bugs, homoglyphs
from unswap.models.swap_gains import TokenLists

SHORTEST_WORD = 3  # characters, of a word that may change
CACHED_WORDS = 2**18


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

    def synonyms(self, words: Sequence[str]) -> list[TokenLists]:
        """Each word's neighbours in the lexicon and its synonyms in the thesaurus."""
        new_words = [word for word in dict.fromkeys(words) if word not in self._synonyms]
        neighbors = self.candidates.neighbors_in_class([word.strip() for word in new_words])
        for word, near in zip(new_words, neighbors):
            old = word.strip()
            found = near + self.candidates.synonyms(old)
            self._synonyms[word] = self._tokenized(word, [new for new in found if self._keeps_meaning(old, new)])
        return [self._synonyms[word] for word in words]

    def typos(self, word: str, rng: Random) -> TokenLists:
        """Four slips of the hand, the word split by a space, and one look-alike letter."""
        old = word.strip()
        found = self.candidates.slips(old, rng)
        found += bugs(old, rng)[:1]
        look_alikes = homoglyphs(old)
        if look_alikes:
            found += rng.sample(look_alikes, 1)
        return self._tokenized(word, found)

    def _matches_word(self, piece: str) -> bool:
        return self.language.word_pattern.fullmatch(piece) is not None

    def _may_change(self, word: str) -> bool:
        if len(word) < SHORTEST_WORD or self.language.is_stop_word(word):
            return False
        return not self.language.is_negation(word) and not self.language.is_number(word)

    def _keeps_meaning(self, old: str, new: str) -> bool:
        if plain(new) == plain(old) or self.language.is_negation(new):
            return False
        return not self.language.thesaurus.are_antonyms(old, new)

    def _tokenized(self, word: str, replacements: Iterable[str]) -> TokenLists:
        """Of replacements with one mean embedding, such as one unknown token and three, only the first is kept.

        Their gains are equal, so rounding alone would pick between them.
        """
        space = " " if word.startswith(" ") else ""
        by_mean: dict[tuple[int, ...], list[int]] = {}
        for replacement in replacements:
            tokens = self._tokens(space + replacement)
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
    ordered = sorted(tokens)
    counts = [ordered.count(token) for token in ordered]
    repeats = gcd(*counts) or 1
    return tuple(ordered[::repeats])
