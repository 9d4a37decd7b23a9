"""What a user may say about a file when it is ambiguous."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Anything left as None is worked out from the file.

    A column is a name in any letter case, a number from 1, or a path into nested fields.

    >>> layout = Layout(text_column="data.body", label_column=2, split="test")
    """

    text_column: str | int | None = None
    pair_column: str | int | None = None  # the second sentence, which is the one that gets edited
    label_column: str | int | None = None  # "none" ignores the file's labels
    split: str | None = None  # of a data set, JSON file or folder; or a sheet; or a value in a column named split
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None

    @property
    def ignores_labels(self) -> bool:
        return str(self.label_column).lower() == "none" and self.label_column is not None
