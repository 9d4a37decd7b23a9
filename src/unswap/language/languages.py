"""The languages that unswap has."""

from unswap.errors import choose
from unswap.language.english.language import ENGLISH
from unswap.language.language import Language

LANGUAGES = {language.code: language for language in [ENGLISH]}
DEFAULT_LANGUAGE = ENGLISH.code


def open_language(language: str | Language = DEFAULT_LANGUAGE) -> Language:
    return choose("language", language, LANGUAGES) if isinstance(language, str) else language
