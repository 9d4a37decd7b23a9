"""What a user may say about a file when it is ambiguous."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Anything left as None is worked out from the file. A column is a name in any letter case, or a number from 1."""

    text_column: str | None = None
    pair_column: str | None = None  # the second sentence, which is the one that gets edited
    label_column: str | None = None  # "none" ignores the file's labels
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
