"""What the defenses of a guard share."""

from numbers import Integral, Real
from typing import Any

from unswap.defenses.score import Score
from unswap.errors import InputError, excerpt
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.repairs.revision import revision


def check_is_guard(kind: str, score: Score) -> None:
    if not score.flagging:
        raise InputError(f"The defense {kind!r} is for a guard. Name the label that flags with --guard.")


def check_number(name: str, value: Any, least: float, most: float, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most):
        number = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {number} from {least:,.0f} to {most:,.0f}, not {excerpt(value)}.")


def revision_of(kind: str, settings: Any) -> str | None:
    """A digest of the settings, of unswap's code and of the Unicode tables that it reads."""
    return revision(kind, open_language(DEFAULT_LANGUAGE), None, settings)
