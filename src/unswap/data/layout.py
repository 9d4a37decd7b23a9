"""What a user may say about a file when it is ambiguous."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Layout:
    """How to read a table. Anything left as None is worked out from it. Each field is a keyword of `unswap.audit` too.

    A column is a name in any letter case, a number from 1, or a path into nested fields.

    Args:
        text_column: The column with the text.
        pair_column: The second sentence of a pair, which is the one that gets edited.
        label_column: The column with the labels, or a column for each, as a list or as "toxic,insult". "none"
            ignores them.
        split: Of a data set, JSON file or folder; or a sheet; or a value in a column named split.
        header: Whether the first row names the columns.
        separator: What stands between cells, or "tab" or "space".
        encoding: Such as "cp1250", if the one detected is wrong.

    Example:
        layout = unswap.Layout(text_column="data.body", label_column=2, split="test")
        unswap.train("model/", "messages.json", "hardened", layout=layout)
    """

    text_column: str | int | None = None
    pair_column: str | int | None = None
    label_column: str | int | Sequence[str | int] | None = None
    split: str | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None

    @property
    def label_columns(self) -> list[str]:
        """`label_column`, taken as a list."""
        if self.label_column is None:
            return []
        given = str(self.label_column).split(",") if isinstance(self.label_column, str | int) else self.label_column
        return [str(name).strip() for name in given]

    @property
    def ignores_labels(self) -> bool:
        return isinstance(self.label_column, str) and self.label_column.lower() == "none"
