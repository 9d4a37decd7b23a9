"""Read a word whose letters are written with other characters, also with some that no table has.

Such a word still shows its length, its plain letters, and where a letter comes twice.
"""

from collections import defaultdict
from functools import cached_property

import numpy as np

from unswap.repairs.decoding.signs import alikes
from unswap.repairs.decoding.word_list import WordList

UNLIKE = 3.0  # the cost of a character that is known to pass for other letters than the word has there
MOST_MATCHES = 40


class Shapes:
    def __init__(self, words: WordList) -> None:
        self._words = words

    def matches(self, written: str) -> dict[str, float]:
        """The likeliest common words of the same shape, each with the cost of the characters that look wrong."""
        if len(written) not in self._by_length:
            return {}
        words, letters, shares = self._by_length[len(written)]
        costs = np.zeros(len(words))
        for place, character in enumerate(written):
            column = letters[:, place]
            if character.lower() in self._words.letters:
                costs[column != character.lower()] = np.inf
                continue
            if character.isascii() or alikes(character):
                costs += UNLIKE * ~np.isin(column, [character, *alikes(character)])
            if not character.isascii():
                costs[column != letters[:, written.index(character)]] = np.inf
            if not (character.isascii() or alikes(character) or character in written[:place]):
                costs += UNLIKE * (letters[:, :place] == column[:, None]).any(1)  # a new sign for an old letter
        if written.isascii():  # with two wrong signs it is a code
            costs[costs > UNLIKE] = np.inf
        best = np.argsort(costs - shares, kind="stable")[:MOST_MATCHES]
        return {words[row]: float(costs[row]) for row in best if np.isfinite(costs[row])}

    @cached_property
    def _by_length(self) -> dict[int, tuple[list[str], np.ndarray, np.ndarray]]:
        """The words, a row of letters for each, and their scores."""
        groups = defaultdict(list)
        for word in self._words.common:
            groups[len(word)].append(word)
        return {
            length: (words, np.array(words).view("U1").reshape(-1, length), np.array([*map(self._words.score, words)]))
            for length, words in groups.items()
        }
