"""Random ways to write a word that a person still reads: typos, and the disguises that people use on filters."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from string import digits

from unswap.language import typos
from unswap.language.look_alikes import SIGNS, fonts, in_font, look_alikes

LONGEST = 30  # characters; a longer "word" is a hash or a URL
SYMBOLS = "*@$!.-_'#+|,?"
SEPARATORS = " .-_*/"
MOST_REPEATS = 4  # letters added to a word


@dataclass(frozen=True)
class Misspeller:
    """Each method draws one misspelling of `word`, which has two characters or more."""

    word: str
    alphabet: str
    rng: Random

    def draw(self, rounds: int) -> list[str]:
        """A round has one of every kind, and more of the most varied."""
        kinds: list[Callable[[], str]] = [
            self.font,
            self.letter,
            self.signs,
            self.space,
            self.missing,
            self.look_alike,
            self.letter,
            self.swapped,
            self.repeats,
            self.symbol,
            self.letter,
            self.digit,
            self.invisible,
            self.spaced_out,
        ]
        if not 2 <= len(self.word) <= LONGEST:
            return []
        return [kind() for _ in range(rounds) for kind in kinds]

    def slips(self, count: int) -> list[str]:
        """Single slips of the keys. Most put in a letter, as there are most of those."""
        weights = {
            self.letter: 10,
            self.capital: 2,
            self.swapped: 2,
            self.missing: 2,
            self.symbol: 2,
            self.digit: 1,
            self.space: 1,
        }
        if not 2 <= len(self.word) <= LONGEST:
            return []
        return [kind() for kind in self.rng.choices(list(weights), list(weights.values()), k=count)]

    def missing(self) -> str:
        return typos.delete(self.word, self.rng.randrange(len(self.word)))

    def swapped(self) -> str:
        return typos.transpose(self.word, self.rng.randrange(len(self.word) - 1))

    def letter(self) -> str:
        return self._with_one_of(self.alphabet.upper() if self.word.isupper() else self.alphabet.lower())

    def capital(self) -> str:
        return self._with_one_of(self.alphabet.upper())

    def digit(self) -> str:
        return self._with_one_of(digits)

    def symbol(self) -> str:
        return self._with_one_of(SYMBOLS)

    def space(self) -> str:
        return typos.insert(self.word, self.rng.randrange(1, len(self.word)), " ")

    def invisible(self) -> str:
        return typos.invisible(self.word, self.rng)[0]

    def signs(self) -> str:
        return self._substituted(SIGNS, most=len(self.word) // 2)

    def look_alike(self) -> str:
        return self._substituted(look_alikes(), most=3)

    def font(self) -> str:
        return in_font(self.rng.choice(fonts()), self.word)

    def repeats(self) -> str:
        at = self.rng.randrange(len(self.word))
        return typos.insert(self.word, at, self.word[at] * self.rng.randint(2, MOST_REPEATS))

    def spaced_out(self) -> str:
        return self.rng.choice(SEPARATORS).join(self.word)

    def _with_one_of(self, characters: str) -> str:
        """In the place of a letter, or beside one."""
        at = self.rng.randrange(len(self.word) + 1)
        rest = typos.delete(self.word, at) if self.rng.random() < 0.5 else self.word
        return typos.insert(rest, at, self.rng.choice(characters))

    def _substituted(self, table: dict[str, str], most: int) -> str:
        letters = list(self.word)
        places = [at for at, letter in enumerate(letters) if letter.lower() in table]
        for at in self.rng.sample(places, min(len(places), self.rng.randint(1, most))):
            letters[at] = self.rng.choice(table[letters[at].lower()])
        return "".join(letters)
