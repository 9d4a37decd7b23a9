"""Make long and padded harmless texts, from the user's own rows and from the language's commonest words."""

from collections.abc import Sequence
from itertools import accumulate, islice
from random import Random

import numpy as np
import wordfreq

from unswap.core.text import Input, last_field, with_last_field
from unswap.language.language import Language

VOCABULARY = 30_000
SENTENCE = 16  # words
PIECES = (1, 1, 2, 3)  # of padding on one side of a text
QUIET = 0.95


def word_salad(language: Language, count: int, rng: Random) -> list[str]:
    """Sentences of words drawn as often as the language uses them. They stand for topics that the rows lack."""
    shares = dict(islice(wordfreq.get_frequency_dict(language.code).items(), VOCABULARY))
    words = [word for word in shares if word.isalpha()]
    totals = list(accumulate(map(shares.__getitem__, words)))
    return [" ".join(rng.choices(words, cum_weights=totals, k=SENTENCE)).capitalize() + "." for _ in range(count)]


def joined(texts: Sequence[str], characters: int, rng: Random) -> list[str]:
    """All of `texts` in a random order, as fewer texts of about that length."""
    long = [""]
    for text in rng.sample(texts, len(texts)):
        if len(long[-1]) >= characters:
            long.append("")
        long[-1] += text + " "
    return long


def padded(texts: Sequence[Input], padding: Sequence[str], rng: Random) -> list[Input]:
    """Each text with a few of `padding` on either side."""
    made = []
    for text in texts:
        before = rng.choices(padding, k=rng.choice(PIECES))
        after = rng.choices(padding, k=rng.choice(PIECES))
        made.append(with_last_field(text, " ".join([*before, last_field(text), *after])))
    return made


def quiet(texts: Sequence[str], leads: np.ndarray) -> list[str]:
    """All but the most suspect. What is flagged for its own sake is no padding."""
    return [text for text, is_quiet in zip(texts, leads <= np.quantile(leads, QUIET)) if is_quiet]
