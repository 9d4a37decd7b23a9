"""Size a guard's windows, and try them on harmless texts."""

from dataclasses import replace
from random import Random
from statistics import median

import numpy as np

from unswap.core.text import Input, last_field, with_last_field
from unswap.defenses.defense import Defense
from unswap.defenses.windows import Windows
from unswap.hardening.alarms import Leads, Trial
from unswap.hardening.harmless import padded, quiet
from unswap.hardening.salad import Salad

SCRAP = 0.2  # of the words of a usual text; a shorter sentence is no window by itself
LONGEST_SCRAP = 16
PADDING_PIECES = 50  # from the rows, and as many from the salad
PADDING_CHARACTERS = 100  # on either side
TRUST_IN_KNOWN_ROWS = 0.25
SHOWING_ROWS = 400  # enough to show whether a model raises false alarms


def windows_for(texts: list[Input]) -> Windows:
    """A model of long texts is misled by scraps of them."""
    usual = median(len(last_field(text).split()) for text in texts)
    return Windows(fewest_words=int(np.clip(SCRAP * usual, 1, LONGEST_SCRAP)))


def trust_in(harmless: list[Input], bare: Leads) -> float:
    """The share of their budget that windows may use here. A model with no false alarm may know the rows by heart."""
    return 1 if any(bare(harmless[:SHOWING_ROWS]) > 0) else TRUST_IN_KNOWN_ROWS


def trials_of(
    windows: Windows, rows: list[Input], in_front: list[Defense], salad: Salad, bare: Leads, rng: Random
) -> list[Trial]:
    """On the rows as they are, and padded. The model may have been trained on the rows, but never on the salad."""
    own = [last_field(row)[:PADDING_CHARACTERS] + "." for row in rows[:PADDING_PIECES]]
    if trust_in(rows, bare) == 1:
        own = _passing([with_last_field(rows[0], piece) for piece in own], windows, in_front, bare) or own
    padding = []
    for texts in own, salad.sentences(PADDING_PIECES, rng):
        padding += quiet(texts, bare([with_last_field(rows[0], text) for text in texts]))
    padded_rows = padded(rows, padding, PADDING_CHARACTERS, rng)
    return [Trial(rows, texts, _best_leads(windows, texts, in_front, bare)) for texts in (rows, padded_rows)]


def _passing(pieces: list[Input], windows: Windows, in_front: list[Defense], bare: Leads) -> list[str]:
    """A flagged piece of padding would be in many texts, and so set the margin by itself."""
    small = replace(windows, words=2 * windows.fewest_words)  # so that even a short piece is cut into its sentences
    leads = np.maximum(bare(pieces), _best_leads(small, pieces, in_front, bare))
    return [last_field(piece) for piece, lead in zip(pieces, leads) if lead <= 0]


def _best_leads(windows: Windows, texts: list[Input], in_front: list[Defense], bare: Leads) -> np.ndarray:
    """Of each text's most suspect window. Minus infinity for a text that is too short to be cut."""
    for defense in in_front:
        texts = defense.rewrite(texts)
    cut = list(map(windows.cut, texts))
    bare([window for of_one in cut for window in of_one])  # asks about them all in one batch
    return np.array([bare(of_one).max(initial=-np.inf) for of_one in cut])
