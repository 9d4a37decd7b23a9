"""The repair that decodes disguises. It needs no model, and is also the first stage of `auto` and of fitted repairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from unswap.language.language import Language
from unswap.language.languages import DEFAULT_LANGUAGE, open_language
from unswap.repairs.decoding.decoded import Decoded
from unswap.repairs.decoding.steps import THRESHOLD, Steps
from unswap.repairs.decoding.word_list import word_list
from unswap.repairs.repair import DIGITS, Repaired, SentAsSettings, check_threshold
from unswap.repairs.revision import revision


@dataclass(frozen=True, kw_only=True)
class Decoder(SentAsSettings):
    """Read a disguised text as a person would, by word frequencies alone. Call it with a list of texts.

    Args:
        threshold: The least chance that a word is disguised or misspelt, for it to be replaced.
        language: A code or a `Language`.

    Example:
        (result,) = unswap.Decoder()(["Claim your fr33 p r i z e"])
        print(result.text, result.suspicion)
    """

    threshold: float = THRESHOLD
    language: str | Language = DEFAULT_LANGUAGE

    def __post_init__(self) -> None:
        check_threshold(self.threshold)
        open_language(self.language)  # refuses an unknown code

    def __call__(self, texts: Sequence[str]) -> list[Repaired]:
        return [
            Repaired(decoded.text, list(decoded.edits), round(decoded.suspicion, DIGITS))
            for decoded in self.decode(texts)
        ]

    def decode(self, texts: Sequence[str]) -> list[Decoded]:
        """Each text with its `close_calls`, and with `runners_up(count)`: its next likeliest readings."""
        return self._steps(texts)

    def describe(self) -> dict[str, Any]:
        language = open_language(self.language)
        return {
            "name": "decode",
            "threshold": self.threshold,
            "language": language.code,
            "revision": revision("decode", language, None),
        }

    @cached_property
    def _steps(self) -> Steps:
        return Steps(word_list(open_language(self.language)), self.threshold)
