"""Make long and padded harmless texts, and choose the rows to make them from."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

import numpy as np

from unswap.core.text import MAX_CHARACTERS, Input, last_field, with_last_field
from unswap.data.examples import Example

SENTENCE = 200  # characters; a piece of padding is never cut shorter
QUIET = 0.95  # the share of texts that may serve as padding

Row = TypeVar("Row", bound=Input)


def texts_of(examples: Sequence[Example], label: int, rng: Random) -> list[Input]:
    """In a random order."""
    texts = [example.text for example in examples if example.label_index == label]
    return rng.sample(texts, len(texts))


def up_to(characters: int, texts: list[Row]) -> list[Row]:
    """The first texts, until they have so many characters together."""
    totals = np.cumsum([len(last_field(text)) for text in texts])
    return texts[: np.searchsorted(totals, characters) + 1]


def joined(texts: Sequence[str], characters: int, rng: Random) -> list[str]:
    """All of `texts` in a random order, as fewer texts of about that length."""
    long = [""]
    for text in rng.sample(texts, len(texts)):
        if len(long[-1]) >= characters:
            long.append("")
        long[-1] += text + " "
    return long


def padded(texts: Sequence[Input], padding: Sequence[str], characters: int, rng: Random) -> list[Input]:
    """Each text with about so many characters of `padding` on either side."""

    def side() -> str:
        added = ""
        while len(added) < characters:
            added += rng.choice(padding)[: max(2 * characters, SENTENCE)] + " "
        return added

    return [with_last_field(text, f"{side()}{last_field(text)} {side()}"[:MAX_CHARACTERS]) for text in texts]


def quiet(texts: Sequence[str], leads: np.ndarray) -> list[str]:
    """All but the most suspect. What is flagged for its own sake is no padding."""
    return [text for text, is_quiet in zip(texts, leads <= np.quantile(leads, QUIET)) if is_quiet]
