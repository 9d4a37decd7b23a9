"""The two ways a job ends badly, and how their messages name an option.

Write a message with the command's flags, such as --text-column, and put users' text in quotes. A Python caller is then
told the keywords too, and the command prints only the flags.
"""

import re
import reprlib
from collections.abc import Mapping
from typing import TypeVar

T = TypeVar("T")

# Any other flag is its keyword, with hyphens for underscores.
OTHER_KEYWORDS = {
    "--all": "n=None",
    "--as": "kind=",
    "--attack": "attacks=",
    "--no-header": "header=False",
}

# Quoted text is matched first, so that nothing inside it is. An apostrophe, which follows a letter, opens no quote.
_QUOTED = r"""(?<!\w)b?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_QUOTED_OR_FLAG = re.compile(_QUOTED + r"|(?<!\S)(?P<flag>--[a-z]+(?:-[a-z]+)*|-n)(?![\w/-])")
_QUOTED_OR_KEYWORDS = re.compile(_QUOTED + r"|(?P<keywords> \(In Python: [^()]*\))")

_EXCERPTS = reprlib.Repr()
_EXCERPTS.maxstring = 60
_EXCERPTS.maxother = 60


class _ErrorWithKeywords(Exception):
    def __str__(self) -> str:
        message = without_keywords(super().__str__())  # it may hold another error's message
        flags = [found["flag"] for found in _QUOTED_OR_FLAG.finditer(message) if found["flag"]]
        if not flags:
            return message
        keywords = dict.fromkeys(map(keyword_of, flags))
        return f"{message} (In Python: {', '.join(keywords)})"


class InputError(_ErrorWithKeywords, ValueError):
    """The data, model or options cannot be used. The message names the value and the fix. The command exits with 2.

    Args:
        message: It names options by their flags. `str(error)` adds their keywords.

    Example:
        try:
            unswap.audit("model/", "dev.csv")
        except unswap.InputError as error:
            print(error)  # ... Name the one with the text with --text-column: 'a', 'b'. (In Python: text_column=)
    """


class RunError(_ErrorWithKeywords, RuntimeError):
    """A job that started could not finish, as when a model keeps failing or does not learn. The command exits with 3.

    Args:
        message: As for `InputError`.

    Example:
        try:
            unswap.train("google-bert/bert-base-uncased", "train.csv", "hardened")
        except unswap.RunError as error:
            print(error)  # The model has not learnt: ...
    """


def keyword_of(flag: str) -> str:
    """How a flag is written in Python: "text_column=" for "--text-column"."""
    return OTHER_KEYWORDS.get(flag) or flag.lstrip("-").replace("-", "_") + "="


def without_keywords(message: str) -> str:
    """A message as the command prints it."""
    return _QUOTED_OR_KEYWORDS.sub(lambda found: "" if found["keywords"] else found[0], message)


def excerpt(value: object) -> str:
    """A user's value for a message: its repr, with the middle cut out of a long one so that its quotes still close."""
    return _EXCERPTS.repr(value)


def choose(kind: str, name: str, options: Mapping[str, T]) -> T:
    """Return the option called `name`, in any letter case."""
    key = name.lower().replace("_", "-")
    if key not in options:
        raise InputError(f"Unknown {kind} {name!r}. Choose from: {', '.join(options)}.")
    return options[key]
