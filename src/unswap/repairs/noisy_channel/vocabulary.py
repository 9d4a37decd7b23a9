"""What the noisy channel knows of single words."""

from collections.abc import Mapping

from unswap.errors import InputError
from unswap.language.english.language import ENGLISH
from unswap.language.english.wordnet import wordnet
from unswap.language.language import Language
from unswap.language.usage import Usage


def check_language(language: Language) -> None:
    """The weights are fitted to English, and the rules read WordNet's tags and English prefixes."""
    if language.code != ENGLISH.code or language.open_thesaurus is not wordnet:
        raise InputError(
            f"auto and fitted repairs have weights only for English with its WordNet, not for {language.code!r}. "
            "Use the repair mask-defense."
        )


class Vocabulary:
    """`domain_shares` gives words' shares of a user's own text."""

    def __init__(self, language: Language, domain_shares: Mapping[str, float] | None = None) -> None:
        check_language(language)
        self.language = language
        self.wordnet = wordnet()
        self.usage = Usage(language, domain_shares)
